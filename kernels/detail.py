"""The fine detail of one level of a pyramid: its extremes and energy cell by cell, and the input of the line search."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import LANES, floats, ints, least, load, most, spread, store
from kernels.lines import DETAIL_LIMIT, DETAIL_UNIT, MARGIN


@inlined
def _row_of_cells(columns: Any, cell: int, y: int, out: Any) -> None:
    for x in range(out.shape[2]):
        darkest = lightest = energy = 0
        for i in range(x * cell, (x + 1) * cell):
            darkest, lightest = max(darkest, columns[0, np.uintp(i)]), max(lightest, columns[1, np.uintp(i)])
            energy += columns[2, np.uintp(i)]
        out[0, y, x], out[1, y, x], out[2, y, x] = darkest, lightest, energy / cell**2


@kernel(reads("uint16", 2), reads("uint16", 2), types.intp, types.intp, writes("float32", 3))
def _pool_detail(level: Any, background: Any, cell: int, cap: int, out: Any) -> None:
    width = level.shape[1]
    columns = np.empty((3, width), np.int32)
    for y in range(out.shape[1]):
        for step in range(0, width, LANES):
            x = min(step, width - LANES)  # the last step overlaps the one before
            darkest, lightest, energy = spread(0), spread(0), spread(0)
            for at in range(y * cell * width + x, (y + 1) * cell * width, width):
                detail = load(level, at) - load(background, at)
                darkest, lightest = most(darkest, 0 - detail), most(lightest, detail)
                energy += least(most(detail, 0 - detail), cap)
            store(columns, x, darkest)
            store(columns, width + x, lightest)
            store(columns, 2 * width + x, energy)
        _row_of_cells(columns, cell, y, out)


def pool_detail(level: np.ndarray, background: np.ndarray, cell: int, cap: int) -> np.ndarray:
    """(3, cells down, cells across): how far below and above the background each cell reaches, and its mean distance.

    level, background: uint16, of whole cells and at least 16 wide. No pixel adds more than `cap` to the mean.
    """
    height, width = level.shape
    if background.shape != level.shape or height % cell or width % cell or width < LANES:
        raise ValueError(f"cannot pool {level.shape} pixels in cells of {cell}")
    out = np.empty((3, height // cell, width // cell), np.float32)
    _pool_detail(level, background, cell, cap, out)
    return out


@kernel(reads("uint16", 2), reads("uint16", 2), reads("uint8", 2), types.float64, writes("int16", 2))
def _clip_detail(level: Any, background: Any, mask: Any, gain: float, out: Any) -> None:
    height, width = level.shape
    for y in range(height):
        for step in range(0, width, LANES):
            x = min(step, width - LANES)
            at = y * width + x
            detail = floats(load(level, at) - load(background, at)) * gain
            clipped = ints(least(most(detail, -DETAIL_LIMIT), DETAIL_LIMIT) * floats(load(mask, at)) * (1 / 255))
            store(out, (y + MARGIN) * out.shape[1] + x + MARGIN, clipped)


def clip_detail(level: np.ndarray, background: np.ndarray, mask: np.ndarray, spread: float) -> np.ndarray:
    """For `pool_lines`: the detail in units of its spread, clipped so that one strong speck cannot pass for a line.

    level, background: uint16, at least 16 wide. The mask weighs it, from 0 to 255.
    """
    if not level.shape == background.shape == mask.shape or level.shape[1] < LANES:
        raise ValueError(f"cannot take the detail of {level.shape} pixels with a mask of {mask.shape}")
    out = np.zeros([side + 2 * MARGIN for side in level.shape], np.int16)
    _clip_detail(level, background, mask, DETAIL_UNIT / spread, out)
    return out
