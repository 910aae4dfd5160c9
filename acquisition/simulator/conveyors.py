"""What a camera sees round a part: belts, rails or rollers, clean or with glaze on them."""

import cv2
import numpy as np

from acquisition.simulator.scene import Random, field
from config.simulation import ConveyorKind

_BELT_COLOURS = (200, 105, 40), (45, 120, 75), (50, 80, 150), (115, 115, 118), (48, 46, 46), (205, 200, 185)
_BELTS_AT = {"two-belts": (0.32, 0.68), "four-belts": (0.19, 0.4, 0.6, 0.81)}  # shares of the scan's width
_WANDER_PX = 0.7  # how far a narrow belt moves from side to side
_DRIPS_PER_M2 = 300


class Conveyor:
    """A simulated conveyor.

    One installation. Its colours and places are chosen once, and its belts, rollers and dirt move on.
    """

    def __init__(self, rng: Random, kind: ConveyorKind, mm_per_px: float) -> None:
        self._kind, self._mm = kind, 1 / mm_per_px
        self._bed = (rng.uniform(14, 32) + rng.uniform(-2, 2, 3)).astype(np.float32)
        self._belt = np.array(_BELT_COLOURS[rng.integers(len(_BELT_COLOURS))], np.float32)
        self._belt_mm, self._shift = rng.uniform(12, 24), rng.uniform(-0.02, 0.02)
        self._steel = (rng.uniform(110, 175) + np.array([-3, 0, 4])).astype(np.float32)
        self._pitch_mm, self._roller_share = rng.uniform(55, 85), rng.uniform(0.3, 0.55)
        self._has_rails = kind == "rails" or (kind == "rollers" and rng.random() < 0.5)

    def draw(self, rng: Random, shape: tuple[int, int], dirty: bool = False) -> np.ndarray:
        """The light, as float32 RGB."""
        light = self._bed + (1.2 * field(rng, shape, 60, 0.08) + field(rng, shape, 2.5))[..., None]
        if self._kind == "rollers":
            self._add_rollers(rng, light)
        for share in _BELTS_AT.get(self._kind, ()):
            wander = _WANDER_PX * field(rng, (shape[0], 1), 300)
            self._add_strip(rng, light, (share + self._shift) * shape[1], self._belt_mm * self._mm, self._belt, wander)
        for share in (0.014, 0.986) if self._has_rails else ():
            self._add_strip(rng, light, share * shape[1], 0.018 * shape[1], self._steel, np.zeros((shape[0], 1)))
        if dirty or self._kind == "dirty":
            self._add_dirt(rng, light)
        return light

    def _add_strip(
        self, rng: Random, light: np.ndarray, middle: float, width: float, colour: np.ndarray, wander: np.ndarray
    ) -> None:
        columns = np.arange(max(int(middle - width / 2) - 4, 0), min(int(middle + width / 2) + 5, light.shape[1]))
        cover = np.clip(width / 2 + 0.5 - np.abs(columns - middle - wander), 0, 1)[..., None]
        wear = 1 + 0.04 * field(rng, (len(light), len(columns)), 5) + 0.03 * field(rng, (len(light), 1), 80)
        light[:, columns] += (colour * wear[..., None] - light[:, columns]) * cover

    def _add_rollers(self, rng: Random, light: np.ndarray) -> None:
        """Each is a cylinder, dim at its edges and with a highlight along its top."""
        phase = (np.arange(len(light)) / (self._pitch_mm * self._mm) + rng.random()) % 1
        across = (phase - 0.5) * 2 / self._roller_share
        rows = np.flatnonzero(np.abs(across) < 1)
        lit = 0.35 + 0.5 * np.sqrt(1 - across[rows] ** 2) + 0.25 * np.exp(-((across[rows] / 0.2) ** 2))
        rings = 1 + 0.02 * field(rng, (1, light.shape[1]), 12)
        light[rows] = self._steel * (lit[:, None] * rings)[..., None]

    def _add_dirt(self, rng: Random, light: np.ndarray) -> None:
        """A film of dried glaze in patches and streaks, and drips of up to 8 by 16 mm."""
        height, width = light.shape[:2]
        film = np.maximum(field(rng, (height, width), 30 * self._mm) - 0.5, 0)
        film += np.maximum(field(rng, (height, width), 200 * self._mm, 0.015) - 0.7, 0)
        light += (190 - light) * (0.1 * film[..., None])
        for _ in range(rng.poisson(_DRIPS_PER_M2 * height * width / (1000 * self._mm) ** 2)):
            radius = rng.uniform(0.6, 4) * self._mm
            radii = round(radius), round(radius * rng.uniform(1, 2))
            colour = rng.uniform(90, 215) * np.array([1, rng.uniform(0.95, 1), rng.uniform(0.88, 1)])
            centre = rng.integers([width, height]).tolist()
            cv2.ellipse(light, centre, radii, rng.uniform(-20, 20), 0, 360, colour.tolist(), cv2.FILLED)
