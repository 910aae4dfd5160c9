"""What a bank of plain detectors sees in each cell of a face, at five scales, against the face's own texture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.detail import clip_detail, pool_detail
from kernels.lanes import SHORT_LANES
from kernels.lines import line_gains, pool_lines
from service.inspection.surface.face import CELL, LEVELS, LOG_UNIT, Face

LINE_LEVELS = 4
COLOUR_LEVELS = 3
BACKGROUND = 13  # pixels a side, at each level
_QUIETEST = 0.003 * LOG_UNIT  # the least spread that the finest level is credited with; less at each next
_CHAIN_REACH = 4  # cells each way
_FAINT = 0.02 * LOG_UNIT
_SAMPLES = 192  # runs of pixels from which a level's spreads are judged
_RUN = np.arange(SHORT_LANES)


@dataclass(frozen=True, slots=True)
class Features:
    table: np.ndarray  # float32 (features, cells down, cells across)
    context: int  # the last so many features say where a cell lies; all others grow with a fault
    on_part: np.ndarray  # bool (cells down, cells across)
    spreads: np.ndarray  # (LEVELS,): the logarithm of the detail's spread at each level


def _spread(samples: np.ndarray, least: float) -> float:
    """A standard deviation that a defect does not inflate."""
    sizes = np.abs(samples, dtype=np.float32)
    return max(1.25 * float(np.minimum(sizes, 3 * sizes.mean()).mean()), least)


def _sample_places(cover: np.ndarray) -> np.ndarray:
    """(2, n): y and x as shares of the face, spread evenly over the cells that are most covered."""
    cells = np.flatnonzero(cover >= cover.max())
    golden = np.arange(_SAMPLES) * 0.6180339887 % 1
    y, x = np.divmod(cells[((np.arange(_SAMPLES) + golden[::-1]) * len(cells) / _SAMPLES).astype(int)], cover.shape[1])
    return np.array([(y + golden) / cover.shape[0], (x + 0.5) / cover.shape[1]])


def _runs(places: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row and first column of each run, and the flat indices of all their pixels."""
    rows = (places[0] * shape[0]).astype(int).clip(0, shape[0] - 1)
    columns = (places[1] * shape[1] - len(_RUN) / 2).astype(int).clip(0, max(shape[1] - len(_RUN), 0))
    return rows, columns, (rows * shape[1] + columns)[:, None] + _RUN[: shape[1]]


def _background(level: np.ndarray) -> np.ndarray:
    return cv2.blur(level, (BACKGROUND, BACKGROUND), borderType=cv2.BORDER_REFLECT)


def _detail(level: np.ndarray, background: np.ndarray, depth: int, picked: np.ndarray) -> tuple[np.ndarray, float]:
    quietest = _QUIETEST / 1.5**depth
    spread = _spread(level.take(picked).astype(np.int32) - background.take(picked), quietest)
    return pool_detail(level, background, CELL >> depth, int(4 * spread) + 1), spread


def _chained(flat: np.ndarray) -> np.ndarray:
    """The mean along the best path of cells that runs on to the left and right, stepping up or down as it likes."""
    reach, either_side = _CHAIN_REACH, np.ones((3, 1), np.uint8)
    padded = cv2.copyMakeBorder(flat, 0, 0, reach, reach, cv2.BORDER_REFLECT)
    onwards = backwards = padded
    for _ in range(reach):
        onwards = padded[:, : onwards.shape[1] - 1] + cv2.dilate(onwards, either_side)[:, 1:]
        backwards = padded[:, 1 - backwards.shape[1] :] + cv2.dilate(backwards, either_side)[:, :-1]
    return (onwards[:, reach:] + backwards[:, :-reach] - flat) / (2 * reach + 1)


def features_of(face: Face) -> Features:
    cover = cv2.resize(
        face.mask[CELL // 4 :: CELL // 2, CELL // 4 :: CELL // 2].clip(0, 1) * np.float32(1), None, fx=0.5, fy=0.5
    )
    on_part = cv2.dilate(cover, np.ones((3, 3), np.uint8)) > 0
    places = _sample_places(cv2.blur(cover, (3, 3), borderType=cv2.BORDER_CONSTANT).round(2))
    planes, spreads = [], []

    def add(ratios: list[np.ndarray], plain: Sequence[np.ndarray] = ()) -> None:
        planes.extend([*(cv2.log(ratio + 1) for ratio in ratios), *plain])

    level, colours, mask = face.light, face.colours, face.taper
    for depth in range(LEVELS):
        background = _background(level)
        rows, columns, picked = _runs(places, level.shape)
        (dark, light, energy), spread = _detail(level, background, depth, picked)
        spreads.append(spread)
        around = cv2.blur(energy, (3, 3)) / spread
        add([dark / _FAINT, light / _FAINT, dark / spread, light / spread, 3 * around, 1 / (around + 0.1)])
        if depth < LINE_LEVELS:
            detail = clip_detail(level, background, mask, spread)
            found = pool_lines(detail, line_gains(detail, rows, columns), CELL >> depth)
            add([], [*found, _chained(found[2]), _chained(found[6].T).T])
            level, mask = cv2.pyrDown(level), np.ascontiguousarray(mask[::2, ::2])
        if 1 <= depth <= COLOUR_LEVELS and colours:
            tints = [_detail(plane, _background(plane), depth, picked) for plane in colours]
            add([np.max([pooled[:2].max(0) / spread for pooled, spread in tints], axis=0)])
            colours = list(map(cv2.pyrDown, colours))

    # How near the edge is, which way: bevels, glare and shadows along an edge may be normal there.
    edges = [cv2.blur(cover, size, borderType=cv2.BORDER_CONSTANT) for size in ((3, 1), (1, 3), (9, 1), (1, 9))]
    add([], edges)
    return Features(np.array(planes, np.float32), len(edges), on_part, np.log(spreads))
