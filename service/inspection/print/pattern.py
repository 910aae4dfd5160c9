"""A print at low resolution, without its shade and its contrast: what a tile is recognised and placed by."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.block_means import block_means
from kernels.levelling import BLACK

BLANK = 0.5  # the strength of a pattern that is too faint to place a tile by

_CELLS = 96  # along a side of a square tile
_FAINT = 0.004  # of the light: a pattern well above this has full strength
_LEVELS = 40  # to a unit of pattern, in which it is held as bytes
_NOTHING = 128
_ROUND = 9, 9  # cells


def cell_px_for(size_px: np.ndarray) -> int:
    """An even number."""
    return 2 * max(round(float(np.sqrt(size_px.prod())) / _CELLS / 2), 1)


def from_cells(cell_px: int) -> np.ndarray:
    """The affine map from cells to pixels."""
    return np.column_stack([cell_px * np.eye(2), np.full(2, (cell_px - 1) / 2)])


@dataclass(frozen=True, slots=True)
class Pattern:
    """A print in cells of several pixels, as its local contrast alone."""

    cells: np.ndarray  # uint8 (rows, columns, 2): the pattern, and 255 where it is known

    @classmethod
    def of(cls, halves: np.ndarray, known: np.ndarray) -> Pattern:
        """From the grey of each half cell, and whether it counts."""
        weight = known.astype(np.float32)
        both = cv2.merge([cv2.log(halves + np.float32(BLACK)) * weight, weight])
        both = cv2.GaussianBlur(both[: len(both) // 2 * 2, : both.shape[1] // 2 * 2], (7, 7), 1.4)
        both = cv2.resize(both, None, fx=0.5, fy=0.5)
        (fine, share), (wide, wide_share) = cv2.split(both), cv2.split(cv2.GaussianBlur(both, (13, 13), 2.5))
        is_known = share > 0.6
        detail = (fine / np.maximum(share, 1e-3) - wide / np.maximum(wide_share, 1e-3)) * is_known
        detail /= np.sqrt(np.maximum(cv2.blur(detail * detail, _ROUND), 0) + np.float32(_FAINT**2))
        values = np.clip(detail * _LEVELS + (_NOTHING + 0.5), 0, 255).astype(np.uint8)
        return cls(cv2.merge([values, is_known.astype(np.uint8) * 255]))

    @classmethod
    def of_pixels(cls, grey: np.ndarray, known: np.ndarray, cell_px: int) -> Pattern:
        """`known` is 255 for a pixel that counts."""
        half = cell_px // 2
        return cls.of(block_means(grey, half, half).astype(np.float32), block_means(known, half, half) == 255)

    @property
    def values(self) -> np.ndarray:
        return (self.cells[..., 0] - np.float32(_NOTHING)) / np.float32(_LEVELS)

    @property
    def known(self) -> np.ndarray:
        return self.cells[..., 1] == 255

    @property
    def strengths(self) -> np.ndarray:
        """The mean square round each cell, from 0 to about 1."""
        return cv2.blur(np.square(self.values), _ROUND)

    @property
    def strength(self) -> float:
        """Where it is strongest."""
        return float(self.strengths.max())

    def seen_through(self, affine: np.ndarray, size: tuple[int, ...]) -> Pattern:
        """A pattern of `size` whose cells are those that `affine` takes them to."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return Pattern(cv2.warpAffine(self.cells, affine, size, flags=flags, borderValue=(_NOTHING, 0)))

    def likeness(self, other: Pattern) -> tuple[float, float]:
        """Their correlation where both are known, and that area as a share of this one's."""
        own = self.known
        both = own & other.known
        one, two = self.values * both, other.values * both
        product = np.vdot(one, two) / max(np.sqrt(np.vdot(one, one) * np.vdot(two, two)), 1e-6)
        return float(product), float(both.sum() / max(own.sum(), 1))
