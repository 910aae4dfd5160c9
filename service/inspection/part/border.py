"""A dark printed border, whose inner edge is clearer than the tile's own."""

import cv2
import numpy as np

from service.inspection.part.ground import Ground
from service.inspection.part.sides import Side

_WIDEST = 0.2  # of the part's shorter side
_PLACES = np.linspace(-0.85, 0.85, 41)
_STEP_PX = 2  # to either side of an edge
_FAINTEST = 6  # grey levels from the ground
_SHARP = 0.65  # of its contrast, that is lost across the edge. A shadow fades


def ground_beyond(scan: np.ndarray, vertices: np.ndarray) -> tuple[Ground, int]:
    """The ground, read past any border; and how far out a border is looked for."""
    reach = int(_WIDEST * min(cv2.minAreaRect(vertices.astype(np.float32))[1]))
    return Ground.outside(scan, vertices.min(0) - reach, vertices.max(0) + reach), reach


def border_px(scan: np.ndarray, side: Side, ground: Ground, reach: int) -> float:
    """How far beyond a side something still covers the ground, and then ends sharply; or 0."""
    places = side.at(_PLACES)[:, None] + np.arange(_STEP_PX, reach)[:, None] * side.normal
    x, y = np.rint(places).astype(int).clip(0, np.array(scan.shape[1::-1]) - 1).transpose(2, 0, 1)
    contrast = np.abs(np.median(scan[y, x] - ground.at(x, y), axis=1)).max(2).min(0)
    inside, outside = contrast[: -2 * _STEP_PX], contrast[2 * _STEP_PX :]
    is_unbroken = np.logical_and.accumulate(inside > _FAINTEST)
    ends = np.flatnonzero(is_unbroken & (inside - outside > _SHARP * inside) & (outside < _FAINTEST))
    ends = ends[ends > 0]  # the first is the blur of the side itself
    return float(ends[ends > ends[-1] - 2 * _STEP_PX].mean() + 2 * _STEP_PX) if len(ends) else 0.0
