"""The fine detail of one level of a pyramid: its extremes and energy cell by cell, and the input of the line search.

Detail is int16, for a band of rows, with MARGIN all round: of the rows beside the band, and zero beyond the level.
"""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import LANES, broadcast, floats, ints, load, load_wide, maximum, minimum, store
from kernels.lines import DETAIL_LIMIT, DETAIL_UNIT, MARGIN, REACH
from kernels.memory import aligned

BACKGROUND = 13  # pixels a side
_HALF = BACKGROUND // 2


def _room(rows: int, width: int) -> np.ndarray:
    return aligned((rows + 2 * MARGIN) * (width + 2 * MARGIN), np.int16).reshape(rows + 2 * MARGIN, -1)


@inlined
def _mirrored(place: int, size: int) -> int:
    return -1 - place if place < 0 else 2 * size - 1 - place if place >= size else place


@inlined
def _rows_to_fill(top: int, height: int, out: Any) -> Any:
    return range(max(top - REACH, 0), min(top + len(out) - 2 * MARGIN + REACH, height))


@kernel(reads("uint16", 2), types.intp, writes("int16", 2))
def _take_detail(level: Any, top: int, out: Any) -> None:
    height, width = level.shape
    rows = _rows_to_fill(top, height, out)
    padded = np.zeros(width + 2 * LANES, np.int32)
    sums = padded[LANES : LANES + width]  # of each column, sliding down
    for y in range(rows.start - _HALF - 1, rows.start + _HALF):
        entering = level[_mirrored(y, height)]
        for x in range(width):
            sums[x] += entering[x]
    for y in rows:
        entering, leaving = level[_mirrored(y + _HALF, height)], level[_mirrored(y - _HALF - 1, height)]
        for x in range(width):
            sums[x] += np.int32(entering[x]) - np.int32(leaving[x])
        for i in range(_HALF):
            padded[LANES - 1 - i], padded[LANES + width + i] = sums[i], sums[width - 1 - i]
        for step in range(0, width, LANES):
            x = min(step, width - LANES)  # the last step overlaps the one before
            box = broadcast(0)
            for i in range(BACKGROUND):
                box += load(padded, LANES + x - _HALF + i)
            detail = load(level, y * width + x) - ints(floats(box) * (1 / BACKGROUND**2) + 0.5)
            store(out, (y - top + MARGIN) * out.shape[1] + x + MARGIN, minimum(maximum(detail, -32767), 32767))


def take_detail(level: np.ndarray, band: range) -> np.ndarray:
    """Each pixel less the mean of those round it, with the border mirrored. level: uint16, at least 16 a side."""
    if min(level.shape) < LANES or not 0 <= band.start < band.stop <= len(level):
        raise ValueError(f"cannot take the detail of {band} in {level.shape} pixels")
    _take_detail(level, band.start, out := _room(len(band), level.shape[1]))
    return out


@inlined
def _row_of_cells(columns: Any, cell: int, y: int, out: Any) -> None:
    for x in range(out.shape[2]):
        darkest = lightest = energy = 0
        for i in range(x * cell, (x + 1) * cell):
            darkest, lightest = max(darkest, columns[0, np.uintp(i)]), max(lightest, columns[1, np.uintp(i)])
            energy += columns[2, np.uintp(i)]
        out[0, y, x], out[1, y, x], out[2, y, x] = darkest, lightest, energy / cell**2


@kernel(reads("int16", 2), types.intp, types.intp, writes("float32", 3))
def _pool_detail(detail: Any, cell: int, cap: int, out: Any) -> None:
    pitch, width = detail.shape[1], detail.shape[1] - 2 * MARGIN
    columns = np.empty((3, width), np.int32)
    for y in range(out.shape[1]):
        for step in range(0, width, LANES):
            x = min(step, width - LANES)
            darkest, lightest, energy = broadcast(0), broadcast(0), broadcast(0)
            for row in range(y * cell + MARGIN, (y + 1) * cell + MARGIN):
                own = load_wide(detail, row * pitch + x + MARGIN)
                darkest, lightest = maximum(darkest, 0 - own), maximum(lightest, own)
                energy += minimum(maximum(own, 0 - own), cap)
            store(columns, x, darkest)
            store(columns, width + x, lightest)
            store(columns, 2 * width + x, energy)
        _row_of_cells(columns, cell, y, out)


def pool_detail(detail: np.ndarray, cell: int, cap: int) -> np.ndarray:
    """(3, cells down, cells across): how far below and above the background each cell reaches, and its mean distance.

    The band is of whole cells. No pixel adds more than `cap` to the mean.
    """
    height, width = (side - 2 * MARGIN for side in detail.shape)
    if height % cell or width % cell or width < LANES:
        raise ValueError(f"cannot pool {height} × {width} pixels in cells of {cell}")
    _pool_detail(detail, cell, cap, out := np.empty((3, height // cell, width // cell), np.float32))
    return out


@kernel(reads("int16", 2), reads("uint8", 2), types.intp, types.float64, writes("int16", 2))
def _clip_detail(detail: Any, mask: Any, top: int, gain: float, out: Any) -> None:
    height, width = mask.shape
    for y in _rows_to_fill(top, height, out):
        for step in range(0, width, LANES):
            x = min(step, width - LANES)
            at = (y - top + MARGIN) * out.shape[1] + x + MARGIN
            clipped = minimum(maximum(floats(load_wide(detail, at)) * gain, -DETAIL_LIMIT), DETAIL_LIMIT)
            store(out, at, ints(clipped * floats(load(mask, y * width + x)) * (1 / 255)))


def clip_detail(detail: np.ndarray, mask: np.ndarray, band: range, spread: float) -> np.ndarray:
    """For `pool_lines`: the detail in units of its spread, clipped so that one strong speck cannot pass for a line.

    The mask is of the whole level, and weighs it from 0 to 255.
    """
    out = _room(len(band), mask.shape[1])
    if detail.shape != out.shape or mask.shape[1] < LANES or not 0 <= band.start < band.stop <= len(mask):
        raise ValueError(f"cannot clip {detail.shape} pixels with {band} of a mask of {mask.shape}")
    _clip_detail(detail, mask, band.start, DETAIL_UNIT / spread, out)
    return out
