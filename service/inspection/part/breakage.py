"""What is missing from a part's sides. A chip shows the ground or the body, and the face's pattern is none."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.chips import depths
from kernels.rays import cast_rays
from service.inspection.part.bumps import find_bumps
from service.inspection.part.gaps import Gaps
from service.inspection.part.ground import Ground
from service.inspection.part.palette import Palette
from service.inspection.part.sides import MOST_WAVE, Side

_ROUGH_REACH = 4  # times its roughness, that a rustic side's rays start outside it
_NARROWEST_RAYS = 5  # a chip covers most of so many, and a crack does not
_CORNER_RAYS = 12  # next to a missing corner, that dirt may stop
_STRAIGHT_PX = 32  # over which a whole side is as good as straight
_PATCHES_MM = (2.2, 3.5), (3.5, 8)  # the depth and width from which a chip is held against the face's solid patches


@dataclass(frozen=True, slots=True)
class Rim:
    """A part's edge, traced with its chips.

    A ray for each pixel of the perimeter, clockwise, less those that a missing corner leaves to the next side.
    """

    points_px: np.ndarray  # (n, 2) float: the face's outermost pixel
    bulge_px: np.ndarray  # (n,): how far that lies outside its side; negative in a chip
    side: np.ndarray  # (n,): which side

    def bends(self) -> np.ndarray:
        """True for enough of its points to draw it by: on a whole side, few are needed."""
        needed = self.bulge_px != 0
        needed[1:] |= self.side[1:] != self.side[:-1]
        needed[1:-1] |= needed[2:] | needed[:-2]
        needed[::_STRAIGHT_PX] = needed[-1] = True
        return needed


def trace_rim(
    scan: np.ndarray,
    sides: list[Side],
    vertices: np.ndarray,
    ground: Ground,
    palette: Palette,
    face: np.ndarray,
    px_per_mm: float,
    is_dirt: Callable[[np.ndarray, float], bool],
) -> Rim:
    rays, counts = cast_rays(np.array([_row(side) for side in sides]), vertices, MOST_WAVE)
    side, (most, start) = np.repeat(np.arange(len(sides)), counts), rays[:, 4:].T
    by_colour = depths(scan, rays, (ground.columns, ground.rows), palette.distances, palette.shift)
    depth, *patches = (cv2.medianBlur(each[None], _NARROWEST_RAYS)[0] for each in by_colour)
    for patch, (depth_mm, width_mm) in zip(patches, _PATCHES_MM, strict=True):
        if patch.max() > depth_mm * px_per_mm:
            width = np.ones((1, round(width_mm * px_per_mm) | 1), np.uint8)
            least = cv2.erode(np.where(patch >= most - 2, np.float32(np.inf), patch)[None], width)[0]
            is_wide = np.minimum(least, patch) - start > depth_mm * px_per_mm
            depth = np.maximum(depth, patch * _runs_with(patch > 0, is_wide))
    depth = np.maximum(depth, Gaps(scan, rays, side, vertices, ground, face).find(depth > start + 1, px_per_mm))
    bumps = find_bumps(scan, rays, ground, palette, px_per_mm, is_dirt)

    bulge = np.where(depth > 0, start - depth, bumps)
    points = np.empty((len(rays), 2))
    for axis in 0, 1:
        points[:, axis] = rays[:, axis] + (bulge - start - 0.5) * rays[:, 2 + axis]
    if not (unstopped := depth >= most - 2).any():
        return Rim(points, bulge, side)
    kept = ~np.concatenate([_past_a_corner(each) for each in np.split(unstopped, np.cumsum(counts)[:-1])])
    return Rim(points[kept], bulge[kept], side[kept])


def _row(side: Side) -> list[float]:
    """In the table that rays are cast from."""
    start = _ROUGH_REACH * side.roughness_px if side.is_rustic else 0.0
    return [
        *side.middle.tolist(),
        *side.along.tolist(),
        side.half_px,
        *side.curve.tolist(),
        *side.waves.tolist(),
        start,
    ]


def _runs_with(flags: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The runs of `flags` that hold a seed."""
    runs = np.cumsum(~flags)
    return flags & np.isin(runs, runs[seeds])


def _past_a_corner(unstopped: np.ndarray) -> np.ndarray:
    """From each end of a side, up to the last of the rays that nothing stopped."""
    past = np.zeros(len(unstopped), bool)
    for way in (slice(None), slice(None, None, -1)) if unstopped.any() else ():
        run = np.flatnonzero(
            unstopped[way] & np.logical_and.accumulate(np.cumsum(3 * unstopped[way] - 2) > -2 * _CORNER_RAYS)
        )
        past[way][: run.max(initial=-1) + 1] = True
    return past
