"""The line that a blocked or misfiring nozzle draws through a whole tile."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.block_means import block_means
from kernels.levelling import BLACK, LEVEL
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part
from service.inspection.print.placing import corners_of, sides_of
from service.inspection.print.warp import affine_between

_STRETCHES = 5  # of the tile's length, in most of which a nozzle's line must show
_FLANKS = 2, 5  # pairs of pixels from a line's middle, at which the print beside it is read
_RIM_PAIRS = 3


@dataclass(frozen=True, slots=True)
class NozzleLine:
    """A line that runs through a whole tile, along one of its sides."""

    percent: float  # of the light in one channel, over two pixels
    shares: np.ndarray  # (2, 2): opposite corners, as shares of the part


def strongest_line(part: Part) -> NozzleLine:
    """Of those that run through the tile, parallel to a side. A step between two heads is no line."""
    size = np.maximum(sides_of(part) // 2, 4 * max(_FLANKS)).astype(int)
    to_pairs = affine_between(UNIT_SQUARE * size - 0.5, (corners_of(part) - 0.5) / 2)
    rim, flags = _RIM_PAIRS + part.bevel_px // 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pairs = block_means(part.levelled.pixels, 2, 2)
    if part.outline and part.outline.shape:
        pairs[block_means(part.flat_face, 2, 2) < 255] = LEVEL
    upright = np.atleast_3d(cv2.warpAffine(pairs, to_pairs, tuple(size.tolist()), flags=flags)[rim:-rim, rim:-rim])
    found = []
    for axis in 0, 1:
        stretches = np.array_split(upright, _STRETCHES, axis)
        profiles = np.array([cv2.reduce(each, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F) for each in stretches])
        ridges = _ridges(profiles.reshape(_STRETCHES, -1, upright.shape[2]))
        shares = np.array([[0.0, 0], [1, 1]])
        shares[:, axis] = (ridges.argmax() + rim + max(_FLANKS) + np.array([-0.5, 1.5])) / size[axis]
        found.append(NozzleLine(100 * float(ridges.max()) / (LEVEL + BLACK), shares))
    return max(found, key=lambda line: line.percent)


def _ridges(profiles: np.ndarray) -> np.ndarray:
    """From (stretches, places, channels): how far each inner place stands out from both its flanks."""
    reach, best = max(_FLANKS), []
    for flank in _FLANKS:
        before, after = (profiles - np.roll(profiles, step, 1) for step in (flank, -flank))
        for ridge in np.minimum(before, after), -np.maximum(before, after):
            near = np.maximum(ridge, np.maximum(np.roll(ridge, 1, 1), np.roll(ridge, -1, 1)))  # the print may lie askew
            best.append(np.sort(near + 0.01 * ridge, axis=0)[_STRETCHES // 2 - 1].max(1))
    return np.max(best, axis=0)[reach:-reach].clip(0)
