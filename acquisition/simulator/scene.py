"""What tiles and slates share: random fields, a place on the belt, and the camera's noise."""

from dataclasses import dataclass

import cv2
import numpy as np

Random = np.random.Generator


def field(rng: Random, shape: tuple[int, int], grain_px: float, stretch: float = 1) -> np.ndarray:
    """Smooth float32 noise of about unit spread, with features `grain_px` tall and `stretch` times as wide."""
    coarse = rng.standard_normal((int(shape[0] / grain_px) + 2, int(shape[1] / grain_px / stretch) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC) * np.float32(1.15)


@dataclass(frozen=True, slots=True)
class Placement:
    """A rectangle on the belt. Its own coordinates are millimetres from its centre, across and then along."""

    size_mm: tuple[float, float]
    centre_px: tuple[float, float]
    skew_degrees: float
    mm_per_px: tuple[float, float]

    @property
    def to_part(self) -> np.ndarray:
        """The affine map (2, 3) from a scan's pixels to the part's millimetres."""
        cos, sin = np.cos(np.radians(self.skew_degrees)), np.sin(np.radians(self.skew_degrees))
        turn = np.array([[cos, sin], [-sin, cos]]) * self.mm_per_px
        return np.column_stack([turn, -turn @ self.centre_px])

    def to_scan(self, points_mm: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.to_part[:, :2], (points_mm - self.to_part[:, 2]).T).T

    @property
    def corners_px(self) -> np.ndarray:
        """Clockwise from the top left."""
        return self.to_scan(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.size_mm / 2)

    def cover(self, shape: tuple[int, int]) -> np.ndarray:
        """The share of each pixel that the part covers."""
        x, y = np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32)[:, None]
        shares = []
        for (a, b, c), size, scale in zip(self.to_part.tolist(), self.size_mm, self.mm_per_px, strict=True):
            away = np.abs(a / scale * x + (b * y + c) / scale)
            shares.append(np.clip(size / 2 / scale + 0.5 - away, 0, 1, out=away))
        return shares[0] * shares[1]


def expose(rng: Random, light: np.ndarray, noise: float) -> np.ndarray:
    """Add sensor noise of this spread, in grey levels, and round to 8 bits."""
    pixels = rng.standard_normal(light.shape, np.float32)
    pixels *= noise
    pixels += light
    return np.clip(np.rint(pixels, out=pixels), 0, 255, out=pixels).astype(np.uint8)
