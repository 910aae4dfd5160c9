"""Every defect in the slate paper's Table 1, as a change in grey levels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.simulator.scene import Random, field

GOOD_GREY = 157, 177
_FAINTEST, _FAINTEST_SPOT = 22, 35  # grey levels from the surroundings
_ALL_AREA_SHIFT = 20  # grey levels outside the good range
_ALL_AREA_SHARE = 0.15


@dataclass(frozen=True, slots=True)
class Mark:
    """A defect's footprint. x and y are millimetres from its centre, turned at random; `depth` is in grey levels."""

    rng: Random
    x: np.ndarray
    y: np.ndarray
    size_mm: float
    depth: float

    def disc(self, soft_mm: float = 0.15) -> np.ndarray:
        """1 inside and 0 outside."""
        return np.clip((self.size_mm / 2 - np.hypot(self.x, self.y)) / soft_mm + 0.5, 0, 1)

    def blot(self) -> np.ndarray:
        """A disc whose edge fades over a fifth of its size."""
        return self.disc(min(self.size_mm, 100) / 5)

    def noise(self, grain_px: float) -> np.ndarray:
        return field(self.rng, self.x.shape, grain_px)

    def either(self) -> float:
        return self.depth * self.rng.choice([-1, 1])


def _droplet(mark: Mark) -> np.ndarray:
    cracks = np.abs(mark.noise(8)) < 0.08
    return mark.disc() * mark.depth * np.where(cracks, -1, 1)


def _lump(mark: Mark) -> np.ndarray:
    """Its slopes throw the light away from the camera, so it shows as a dark ring."""
    radius = np.hypot(mark.x, mark.y) / (mark.size_mm / 2)
    return -mark.depth * np.sin(np.pi * np.minimum(radius, 1))


def _template_mark(mark: Mark) -> np.ndarray:
    """Ribs, which change the texture and leave the mean grey alone."""
    return mark.disc(2) * mark.depth / 3 * np.sin(2 * np.pi * mark.x / mark.rng.uniform(1, 2.5))


# Per kind: smallest and largest size in millimetres (None: up to all the area), and its look.
DEFECTS: dict[str, tuple[float, float | None, Callable[[Mark], np.ndarray]]] = {
    "insufficient-paint": (20, None, lambda m: m.blot() * (1.5 * m.noise(2) - m.depth)),
    "missing-paint": (2, None, lambda m: m.disc() * (4 * m.noise(1.5) - m.depth)),
    "droplet": (2, 15, _droplet),
    "efflorescence": (5, None, lambda m: m.blot() * m.depth * (0.3 * m.noise(4) - 1)),
    "paint-dust": (2, 50, lambda m: m.disc() * -m.depth * np.clip(1 + m.noise(1.5), 0, 2)),
    "burn-mark": (20, None, lambda m: m.blot() * -m.depth),
    "barring": (20, None, lambda m: m.blot() * -m.depth * (1 + np.cos(2 * np.pi * m.x / 20)) / 2),
    "spot": (1, 5, lambda m: m.disc() * m.either()),
    "shade-variation": (20, None, lambda m: m.blot() * m.either()),
    "template-mark": (20, None, _template_mark),
    "lump": (5, 100, _lump),
}


def add_defect(rng: Random, light: np.ndarray, kind: str, at_px: np.ndarray, mm_per_px: tuple[float, float]) -> None:
    """Sizes are spread evenly over their logarithm. A quarter are the smallest, and a quarter the faintest."""
    smallest, largest, look = DEFECTS[kind]
    size_mm = smallest * ((largest or 200) / smallest) ** max(rng.uniform(-1 / 3, 1), 0)
    depth = max(_FAINTEST, _FAINTEST_SPOT / size_mm) * 2.5 ** max(rng.uniform(-1 / 3, 1), 0)
    all_area = largest is None and rng.random() < _ALL_AREA_SHARE
    if all_area:
        size_mm = 5000
    (x0, y0), (x1, y1) = (np.maximum(at_px + side * 0.6 * size_mm / np.array(mm_per_px), 0) for side in (-1, 1))
    window = light[int(y0) : int(y1) + 2, int(x0) : int(x1) + 2]
    x = ((np.arange(window.shape[1]) + int(x0) - at_px[0]) * mm_per_px[0]).astype(np.float32)
    y = ((np.arange(window.shape[0]) + int(y0) - at_px[1]) * mm_per_px[1]).astype(np.float32)[:, None]
    turn = rng.uniform(0, np.pi)
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    change = look(Mark(rng, cos * x + sin * y, cos * y - sin * x, size_mm, depth))
    if all_area and kind not in ("barring", "template-mark"):
        grey, shift = window.mean(), change.mean()
        change += (GOOD_GREY[0] - _ALL_AREA_SHIFT if shift < 0 else GOOD_GREY[1] + _ALL_AREA_SHIFT) - grey - shift
    window += change
