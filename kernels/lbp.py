"""The texture units of the slate paper: LBP and contrast (equations 1 and 2), and Sobel edges."""

from typing import Any

import numpy as np

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import LANES, broadcast, floats, load, maximum, store, total, where

BLOCK = LANES  # the paper's smallest block; one row of it is one Lanes
CONTRAST_BINS = 8
BINS = 256 * CONTRAST_BINS
_NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


@inlined
def _unit(grey: Any, at: int) -> tuple[Any, Any, Any]:
    """LBP code, contrast and squared Sobel gradient of the 16 pixels from the flat offset `at`."""
    width = grey.shape[1]
    centre = load(grey, at)
    code, ones, high, everything = broadcast(0), broadcast(0), broadcast(0), broadcast(0)
    across, along = broadcast(0), broadcast(0)
    for bit in range(8):
        dy, dx = _NEIGHBOURS[bit]
        value = load(grey, at + dy * width + dx)
        above = value >= centre
        code = where(above, code | 1 << bit, code)
        ones = where(above, ones + 1, ones)
        high = where(above, high + value, high)
        everything += value
        across += value * (dx * (2 - abs(dy)))
        along += value * (dy * (2 - abs(dx)))
    # The mean of the ones less the mean of the zeros, with one division. It is 0 when either group is empty.
    contrast = floats(high * 8 - everything * ones) / floats(maximum(ones * (8 - ones), 1))
    return code, contrast, across * across + along * along


@inlined
def count_block(grey: Any, mask: Any, at: int, contrast_edges: Any, edge_squared: int, cells: Any, out: Any) -> int:
    """Fill `out` (BINS + spare) with the LBP/C histogram of the block at `at`; return its Sobel edge pixels."""
    edges = broadcast(0)
    for row in range(BLOCK):
        code, contrast, gradient = _unit(grey, at + row * grey.shape[1])
        for i in range(CONTRAST_BINS - 1):
            code = where(contrast > contrast_edges[i], code + 256, code)
        counts = load(mask, at + row * grey.shape[1]) != 0
        store(cells, row * BLOCK, where(counts, code, BINS))  # a spare bin is cheaper than a branch
        edges = where(counts, edges + where(gradient > edge_squared, 1, 0), edges)
    out[:] = 0
    for i in range(BLOCK * BLOCK):
        out[cells[i]] += 1
    return total(edges)


@kernel(reads("uint8", 2), writes("float32", 3))
def _measure_units(grey: Any, out: Any) -> None:
    _, rows, columns = out.shape
    for y in range(rows):
        for x in range(0, columns, LANES):
            _, contrast, gradient = _unit(grey, (y + 1) * grey.shape[1] + x + 1)
            store(out, y * columns + x, contrast)
            store(out, (rows + y) * columns + x, floats(gradient))


def contrast_and_gradient(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """LBP contrast and Sobel magnitude of each pixel of a uint8 image, whose border is mirrored."""
    height, width = grey.shape
    padded = np.pad(grey, ((1, 1), (1, 1 + -width % LANES)), "reflect")
    out = np.empty((2, height, padded.shape[1] - 2), np.float32)
    _measure_units(padded, out)
    return out[0, :, :width], np.sqrt(out[1, :, :width])
