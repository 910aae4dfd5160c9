"""The light that stays with the camera while the tile turns: a lamp's falloff, and its highlight on a glossy glaze."""

from dataclasses import dataclass

import cv2
import numpy as np

_SMOOTH_CELLS = 2.0
_USUAL_MISS = 2.5  # grey levels: a point that is further off than this counts for less
_LEAST_CONTRAST = 12.0  # grey levels of pattern, below which a change is taken for a gain and not for an offset


@dataclass(frozen=True, slots=True)
class Light:
    """The lamp's falloff and highlight, over the whole scan.

    What the camera sees is gain * print + offset. Beyond the cells of the scan that it knows, it stays the same.
    """

    cells: np.ndarray  # float32 (rows, columns, 2): the gain and the offset
    cell_px: int

    @classmethod
    def even(cls, cell_px: int) -> Light:
        return cls(np.array([[[1, 0]]], np.float32), cell_px)

    def over(self, origin: tuple[int, int], size: tuple[int, ...], steps: tuple[float, float]) -> list[np.ndarray]:
        """The gain and the offset, for blocks of `steps` pixels from this place in the scan."""
        scales = np.divide(steps, self.cell_px)
        affine = np.column_stack([np.diag(scales), np.divide(origin, self.cell_px) + scales / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        planes = cv2.split(self.cells)
        return [cv2.warpAffine(each, affine, size, flags=flags, borderMode=cv2.BORDER_REPLICATE) for each in planes]

    def taken_from(self, picture: np.ndarray, origin: tuple[int, int], step: int = 1) -> np.ndarray:
        """A grey or RGB picture of blocks of `step` pixels, as float32, as it would be in even light."""
        gain, offset = self.over(origin, picture.shape[1::-1], (step, step))
        if picture.ndim == 3:  # NumPy is slow to broadcast over three channels
            gain, offset = (cv2.cvtColor(each, cv2.COLOR_GRAY2RGB) for each in (gain, offset))
        return (picture - offset) / gain

    def at(self, points_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = (points_px // self.cell_px).astype(int).clip(0, np.array(self.cells.shape[1::-1]) - 1).T
        gain, offset = self.cells[y, x].T
        return gain, offset

    def improved(self, points_px: np.ndarray, seen: np.ndarray, printed: np.ndarray) -> Light:
        """Nearer to what gives the greys that were `seen` at these points of many scans, from those `printed`."""
        x, y = (points_px // self.cell_px).astype(int).clip(0).T
        shape, (gain, offset) = (int(y.max()) + 1, int(x.max()) + 1), self.at(points_px)
        misses, usual = seen - gain * printed - offset, printed.mean()
        weights, contrast = 1 / np.maximum(np.abs(misses) / _USUAL_MISS, 1), printed - usual

        def mean(values: np.ndarray | float) -> np.ndarray:
            """Weighted, round each cell. Where no tile has been, that of the nearest."""
            sums = np.bincount(y * shape[1] + x, weights * values, shape[0] * shape[1]).reshape(shape)
            return cv2.GaussianBlur(sums, (0, 0), _SMOOTH_CELLS) + 1e-6 * cv2.GaussianBlur(sums, (0, 0), 12)

        total = mean(1.0) + 1e-12
        level, miss = mean(contrast) / total, mean(misses) / total
        variance, together = mean(contrast**2) / total - level**2, mean(contrast * misses) / total - level * miss
        prior = _LEAST_CONTRAST**2 * np.maximum(np.median(total) / total, 1)  # more so where few tiles have been
        gains = (together + prior * miss / (usual + level)) / (variance + prior)
        change = np.dstack([gains, miss - gains * (usual + level)])
        before = cv2.merge(self.over((0, 0), shape[::-1], (self.cell_px, self.cell_px)))
        return Light((before + change).astype(np.float32), self.cell_px)
