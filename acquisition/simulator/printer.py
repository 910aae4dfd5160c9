"""An inkjet printer and its kiln: from a design file to the colours of a fired tile, with their faults."""

import cv2
import numpy as np

from acquisition.simulator.scene import Random, field

INK_FAULTS = "ink-drop", "nozzle", "smear", "missing-ink", "register"

# The share of red, green and blue that a solid layer takes away: blue, brown, yellow and black.
_INKS = np.array([[0.72, 0.38, 0.14], [0.2, 0.66, 0.55], [0.03, 0.12, 0.7], [0.8, 0.8, 0.78]])
_HEAD_MM = 54
_HEAD_SPREAD, _INK_SPREAD = 0.012, 0.004  # of the ink that is laid: between heads, and from tile to tile
_REGISTER_MM, _REGISTER_JITTER_MM = 0.1, 0.04
_TILE_ACROSS_MM = 2  # how far from the middle a tile may pass under the heads
_DITHER = 0.05  # the spread of an ink's cover in a pixel of 0.3 mm, at half tone
_NOZZLE_CONTRAST, _DROP_MM, _SMEAR_MM, _DRAG_MM, _SLIP_MM = 0.1, (2, 4), (20, 40), 4, 1.2


class Printer:
    """A simulated inkjet printer with its kiln.

    One installation. Its inks, heads and register are chosen once.
    """

    def __init__(self, rng: Random, mm_per_px: float) -> None:
        self._mm = 1 / mm_per_px
        self._inks = np.clip(_INKS + rng.normal(0, 0.04, _INKS.shape), 0.02, 0.9).astype(np.float32)
        self._glaze = (rng.uniform(205, 228) + rng.uniform(-8, 8, 3)).astype(np.float32)
        self._dot_gain, self._black_share = rng.uniform(0.2, 0.6, 4), rng.uniform(0.4, 0.8)
        self._heads = 1 + rng.normal(0, _HEAD_SPREAD, (4, 64))
        self._register = rng.normal(0, _REGISTER_MM, (4, 2))

    def separate(self, design: np.ndarray) -> list[np.ndarray]:
        """The cover of each ink, from 0 to 1, for an RGB picture."""
        wanted = 1 - design.astype(np.float32) / 255
        black = np.float32(self._black_share) * wanted.min(2)
        return [*((wanted[..., i] - black) / (1 - black) for i in range(3)), black]

    def fire(self, rng: Random, covers: list[np.ndarray], fault: str | None = None) -> np.ndarray:
        """Float32 RGB. The tile passes under the heads along the columns of `covers`."""
        height, width = shape = covers[0].shape
        across = np.arange(width) / self._mm + rng.uniform(-1, 1) * _TILE_ACROSS_MM
        shifts = (self._register + rng.normal(0, _REGISTER_JITTER_MM, (4, 2))) * self._mm
        if fault == "register":  # of the ink that draws most of the pattern
            angle, slipped = rng.uniform(0, 2 * np.pi), np.argmax([_detail(cover).mean() for cover in covers])
            shifts[slipped] += _SLIP_MM * self._mm * np.array([np.cos(angle), np.sin(angle)])
        laid = []
        for ink, cover in enumerate(covers):
            cover = cv2.warpAffine(cover, np.column_stack([np.eye(2), shifts[ink]]), (width, height), borderMode=1)
            heads = self._heads[ink, (across / _HEAD_MM + 1 + ink / 4).astype(int) % self._heads.shape[1]]
            cover = cover * (heads * rng.normal(1, _INK_SPREAD)).astype(np.float32)
            half_tone = np.maximum(cover * (1 - cover), 0)
            dots = rng.standard_normal(shape, np.float32) * np.sqrt(half_tone) * np.float32(0.6 * _DITHER * self._mm)
            laid.append(cover + np.float32(self._dot_gain[ink]) * half_tone + dots)
        if fault in ("ink-drop", "smear", "missing-ink"):
            self._spoil(rng, laid, fault)
        light = np.ones((*shape, 3), np.float32) * self._glaze
        for cover, taken in zip(laid, self._inks, strict=True):
            light *= 1 - cover[..., None] * taken
        if fault == "nozzle":  # in pale prints only a nozzle that fires too much can be seen
            ink, x = int(rng.integers(4)), rng.integers(width // 8, width - width // 8)
            sign = rng.choice([-1, 1]) if laid[ink][:, x].mean() > _NOZZLE_CONTRAST else -1
            light[:, x : x + rng.integers(1, 3)] *= (
                1 + sign * _NOZZLE_CONTRAST * self._inks[ink] / self._inks[ink].max()
            )
        return light

    def _spoil(self, rng: Random, laid: list[np.ndarray], fault: str) -> None:
        y, x = np.indices(laid[0].shape, np.float32)
        places = (rng.uniform(0.15, 0.85, (8, 2)) * y.shape).astype(int)
        if fault == "missing-ink":
            laid[rng.choice(np.argsort([cover.mean() for cover in laid])[-2:])][:] = 0
        elif fault == "ink-drop":
            radius = rng.uniform(*_DROP_MM) * self._mm / 2
            drop = np.clip(radius + 0.5 - np.hypot(y - places[0, 0], x - places[0, 1]), 0, 1)
            cover = laid[rng.integers(4)]
            cover += (1 - cover) * drop * np.float32(rng.uniform(0.3, 0.6))
        else:  # where there is some pattern to smear
            radius = rng.uniform(*_SMEAR_MM) * self._mm / 2
            pattern = cv2.blur(_detail(np.sum(laid, axis=0)) ** 2, (int(radius), int(radius)))
            row, column = places[pattern[tuple(places.T)].argmax()]
            ragged = 0.5 * field(rng, (laid[0].shape[0], laid[0].shape[1]), 20)
            wiped = np.clip((radius - np.hypot(y - row, x - column)) / 6 + ragged, 0, 1)
            for cover in laid:
                cover += (cv2.blur(cover, (3, round(2 * _DRAG_MM * self._mm)), anchor=(1, 0)) - cover) * wiped


def _detail(cover: np.ndarray) -> np.ndarray:
    return np.abs(cv2.GaussianBlur(cover, (0, 0), 1.5) - cv2.blur(cover, (13, 13)))
