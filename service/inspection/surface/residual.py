"""Faults that show in how a tile's departure from its design follows that design: a smear, and a shifted ink."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.levelling import BLACK
from service.inspection.part.part import Part
from service.verdict import Box

_DETAIL_BLOCKS, _SMEAR_BLOCKS = (7, 7), (15, 15)  # over which detail is told from shade, and a smear is looked for
_LEAST_BLOCKS = 1000  # of known print, to judge by
_STRIPS = 4  # of a tile, in all but one of which an ink must be shifted
_GREY = np.full((1, 3), 1 / 3)


@dataclass(frozen=True, slots=True)
class Smear:
    """A patch of a tile that has lost the detail of its print."""

    lost: float  # the share of the print's detail there. Where that is near the noise, it counts for less
    box: Box
    window_px: int = 0  # within which a mark can pass for one


@dataclass(frozen=True, slots=True)
class Residual:
    """A part against its design, by blocks. Values are logarithms of light in float32 RGB."""

    expected: np.ndarray
    left: np.ndarray  # the detail of what is seen less what is expected; 0 where it does not count
    counts: np.ndarray  # uint8
    origin: tuple[int, int]
    step_px: int

    @classmethod
    def of(cls, part: Part) -> Residual:
        blocks, (gains, offsets) = part.blocks, part.tones.T
        counts = cv2.erode(blocks.known.view(np.uint8), np.ones(_DETAIL_BLOCKS, np.uint8), borderValue=(0,))
        own = cv2.transform(blocks.expected, np.column_stack([np.diag(gains), offsets]))
        expected, seen = (cv2.log(np.maximum(each, 0) + np.float32(BLACK)) for each in (own, blocks.seen))
        return cls(expected, _detail(seen - expected, counts), counts, part.origin, blocks.step_px)

    def worst_smear(self) -> Smear:
        """What the whole tile has lost, as to a soft lens, does not count."""
        if cv2.countNonZero(self.counts) < _LEAST_BLOCKS:
            return Smear(0, (*self.origin, 1, 1))
        detail, left = _detail(cv2.transform(self.expected, _GREY), self.counts), cv2.transform(self.left, _GREY)
        left -= detail * (np.vdot(detail, left) / (np.vdot(detail, detail) + 1e-9))
        noise = 1.25 * cv2.mean(np.abs(left), self.counts)[0] + 1e-4
        lost = cv2.blur(-left * detail, _SMEAR_BLOCKS) / (cv2.blur(detail * detail, _SMEAR_BLOCKS) + noise**2)
        _, most, _, place = cv2.minMaxLoc(lost)
        x, y, width, height = cv2.floodFill(lost, None, place, (0,), (0.4 * most,), (1,), cv2.FLOODFILL_FIXED_RANGE)[3]
        step = self.step_px
        box = self.origin[0] + x * step, self.origin[1] + y * step, width * step, height * step
        return Smear(most, box, step * _SMEAR_BLOCKS[0] // 2)

    def misregister(self) -> float:
        """The correlation of what is left with the best sum of the print's slopes, as a shifted ink leaves it."""
        if cv2.countNonZero(self.counts) < _LEAST_BLOCKS:
            return 0.0
        slopes = (cv2.Sobel(self.expected, cv2.CV_32F, 1 - axis, axis) for axis in (0, 1))
        table = np.hstack([each.reshape(-1, 3) for each in (*slopes, self.left)])
        table = table.compress(self.counts.ravel().view(bool), axis=0)
        products = np.array([strip.T @ strip for strip in np.array_split(table, _STRIPS)], float)
        own, shared, left = products[:, :6, :6], products[:, :6, 6:], products[:, 6:, 6:].trace(axis1=1, axis2=2)
        shifts = np.linalg.lstsq(own.sum(0), shared.sum(0), 1e-6)[0]
        explained = np.einsum("ic,sij,jc->s", shifts, own, shifts)
        return max(float(np.sort((shared * shifts).sum((1, 2)) / np.sqrt(explained * left + 1e-12))[1]), 0)


def _detail(picture: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return cv2.subtract(picture, cv2.blur(picture, _DETAIL_BLOCKS), mask=counts)
