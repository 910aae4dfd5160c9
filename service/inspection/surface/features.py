"""What a bank of plain detectors sees in each cell of a face, at five scales, against the face's own texture."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.surface.log_image import LEVELS, LOG_UNIT, LogImage
from service.inspection.surface.pyramid_level import PyramidLevel

LINE_LEVELS = 4
COLOUR_LEVELS = 3
_CHAIN_REACH = 4  # cells each way
_FAINT = 0.02 * LOG_UNIT
_EDGE_WINDOWS = (3, 1), (1, 3), (9, 1), (1, 9)  # how near the edge is, which way: a bevel or glare may be normal there
_SAMPLES = 192  # runs of pixels from which a level's spreads are judged


@dataclass(frozen=True, slots=True)
class Features:
    """What each detector sees in each cell of a part."""

    table: np.ndarray  # float32 (features, cells down, cells across)
    context: int  # the last so many features say where a cell lies; all others grow with a fault
    on_part: np.ndarray  # bool (cells down, cells across)
    spreads: np.ndarray  # (LEVELS,): the logarithm of the detail's spread at each level


def _sample_places(cover: np.ndarray) -> np.ndarray:
    """(2, n): y and x as shares of the face, spread evenly over the cells that are most covered."""
    cells = np.flatnonzero(cover >= cover.max())
    golden = np.arange(_SAMPLES) * 0.6180339887 % 1
    y, x = np.divmod(cells[((np.arange(_SAMPLES) + golden[::-1]) * len(cells) / _SAMPLES).astype(int)], cover.shape[1])
    return np.array([(y + golden) / cover.shape[0], (x + 0.5) / cover.shape[1]])


def _chained(flat: np.ndarray) -> np.ndarray:
    """The mean along the best path of cells that runs on to the left and right, stepping up or down as it likes."""
    reach, either_side = _CHAIN_REACH, np.ones((3, 1), np.uint8)
    padded = cv2.copyMakeBorder(flat, 0, 0, reach, reach, cv2.BORDER_REFLECT)
    onwards = backwards = padded
    for _ in range(reach):
        onwards = padded[:, : onwards.shape[1] - 1] + cv2.dilate(onwards, either_side)[:, 1:]
        backwards = padded[:, 1 - backwards.shape[1] :] + cv2.dilate(backwards, either_side)[:, :-1]
    return (onwards[:, reach:] + backwards[:, :-reach] - flat) / (2 * reach + 1)


def features_of(image: LogImage) -> Features:
    on_part = cv2.dilate(image.cover, np.ones((3, 3), np.uint8)) > 0
    count = 6 * LEVELS + 10 * LINE_LEVELS + COLOUR_LEVELS * bool(image.colours) + len(_EDGE_WINDOWS)
    table, spreads = np.empty((count, *on_part.shape), np.float32), np.empty(LEVELS)
    for row, plane in zip(table, _planes(image, spreads), strict=True):
        row[:] = plane
    return Features(table, len(_EDGE_WINDOWS), on_part, np.log(spreads))


def _planes(image: LogImage, spreads: np.ndarray) -> Iterator[np.ndarray]:
    """It fills in `spreads` as it goes."""
    places = _sample_places(cv2.blur(image.cover, (3, 3), borderType=cv2.BORDER_CONSTANT).round(2))
    plane, colours, mask = image.light, image.colours, image.taper
    for depth in range(LEVELS):
        level = PyramidLevel(plane, depth, places)
        (dark, light, energy, *lines), spread = level.pooled(mask if depth < LINE_LEVELS else None), level.spread
        del level
        spreads[depth], around = spread, cv2.blur(energy, (3, 3)) / spread
        for ratio in dark / _FAINT, light / _FAINT, dark / spread, light / spread, 3 * around, 1 / (around + 0.1):
            yield cv2.log(np.add(ratio, 1, dtype=np.float32))
        if lines:
            yield from (*lines, _chained(lines[2]), _chained(lines[6].T).T)
            plane, mask = cv2.pyrDown(plane), cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
        if 1 <= depth <= COLOUR_LEVELS and colours:
            tints = (PyramidLevel(colour, depth, places) for colour in colours)
            yield cv2.log(np.max([tint.pooled()[:2].max(0) / tint.spread for tint in tints], axis=0) + 1)
            colours = list(map(cv2.pyrDown, colours))
    yield from (cv2.blur(image.cover, size, borderType=cv2.BORDER_CONSTANT) for size in _EDGE_WINDOWS)
