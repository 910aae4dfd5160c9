"""Work at the edge of a mask, at the cost of its perimeter and not of its area. A mask is uint8, and 255 inside."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import LANES, anywhere, load

REACH = 12
_WAYS = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])  # x and y of a step


@inlined
def _note(out: Any, count: int, x: int, y: int, way: int) -> int:
    if count < len(out):
        out[count, 0], out[count, 1], out[count, 2] = x, y, way
    return count + 1


@kernel(reads("uint8", 2), writes("int32", 2))
def _find_edges(mask: Any, out: Any) -> int:
    height, width = mask.shape
    count = 0
    for y in range(height):
        below = min(y + 1, height - 1)
        for start in range(0, width, LANES):
            if start + LANES < width:
                own = load(mask, y * width + start)
                beside, under = load(mask, y * width + start + 1), load(mask, below * width + start)
                if not anywhere((own ^ beside) | (own ^ under) != 0):
                    continue
            for x in range(start, min(start + LANES, width)):
                inside = mask[y, x] != 0
                if inside != (mask[y, min(x + 1, width - 1)] != 0):
                    count = _note(out, count, x + inside, y, 1 - inside)
                if inside != (mask[below, x] != 0):
                    count = _note(out, count, x, y + inside, 3 - inside)
    return count


def edges_of(mask: np.ndarray) -> np.ndarray:
    """(n, 3): x and y of each outside pixel that has an inside one next to it, and the way to that one."""
    out = np.empty((8 * sum(mask.shape), 3), np.int32)
    while (count := _find_edges(mask, out)) > len(out):
        out = np.empty((count, 3), np.int32)
    return out[:count]


@kernel(writes("uint8", 2), reads("int32", 2), types.intp)
def _clear_round(mask: Any, edges: Any, reach: int) -> None:
    for i in range(len(edges)):
        x, y = edges[i, 0], edges[i, 1]
        for row in range(max(y - reach, 0), min(y + reach + 1, len(mask))):
            for column in range(max(x - reach, 0), min(x + reach + 1, mask.shape[1])):
                mask[np.uintp(row), np.uintp(column)] = 0


def without_rim(mask: np.ndarray, edges: np.ndarray, rim_px: int) -> np.ndarray:
    """An erosion by a square, in which all beyond the array is outside. `edges` are those of the mask."""
    inner = mask.copy()
    _clear_round(inner, edges, rim_px)
    if rim_px:
        inner[:rim_px] = inner[-rim_px:] = inner[:, :rim_px] = inner[:, -rim_px:] = 0
    return inner


@kernel(writes("uint16", 2), reads("uint8", 2), reads("float32", 2))
def _fill(plane: Any, mask: Any, coarse: Any) -> None:
    height, width = mask.shape
    across = np.maximum((np.arange(width) + 0.5) * coarse.shape[1] / width - 0.5, 0)
    lefts, shares = across.astype(np.uint32), (across - np.floor(across)).astype(np.float32)
    row = np.empty(coarse.shape[1] + 1, np.float32)
    for y in range(height):
        down = max((y + 0.5) * len(coarse) / height - 0.5, 0)
        above, below, share = coarse[int(down)], coarse[min(int(down) + 1, len(coarse) - 1)], np.float32(down % 1)
        for x in range(len(above)):
            row[x] = above[x] + (below[x] - above[x]) * share + np.float32(0.5)
        row[-1] = row[-2]
        for start in range(0, width, LANES):
            if start + LANES > width or anywhere(load(mask, y * width + start) == 0):
                for x in range(np.uintp(start), np.uintp(min(start + LANES, width))):
                    if not mask[y, x]:
                        left = row[lefts[x]]
                        plane[y, x] = left + (row[lefts[x] + np.uint32(1)] - left) * shares[x]


@kernel(writes("uint16", 2), writes("uint8", 2), reads("int32", 2))
def _fade(plane: Any, mask: Any, edges: Any) -> None:
    """From each edge outwards, twice. In between, the mask holds the rank of each pixel's best claim."""
    height, width = mask.shape
    for blending in False, True:
        for i in range(len(edges)):
            x, y, way = edges[i, 0], edges[i, 1], edges[i, 2]
            edge = np.int64(plane[y + _WAYS[way, 1], x + _WAYS[way, 0]])
            for step in range(REACH):
                across, down = np.uintp(x - step * _WAYS[way, 0]), np.uintp(y - step * _WAYS[way, 1])
                if across >= np.uintp(width) or down >= np.uintp(height) or mask[down, across] == 255:
                    break
                rank = 4 * (REACH - step) - way
                if not blending:
                    mask[down, across] = max(mask[down, across], rank)
                elif mask[down, across] == rank:
                    own = np.int64(plane[down, across])
                    plane[down, across], mask[down, across] = own + (edge - own) * (REACH - step) // REACH, 0


def fill_outside(plane: np.ndarray, mask: np.ndarray, coarse: np.ndarray) -> None:
    """Stretch `coarse` over all that is outside the mask, and blend it with the nearest inside in its row or column.

    plane: uint16, which may reach further down and to the right than the mask.
    """
    if mask.ndim != 2 or np.less(plane.shape, mask.shape).any() or not coarse.size:
        raise ValueError(f"cannot fill {plane.shape} pixels with a mask of {mask.shape}")
    _fill(plane, mask, np.ascontiguousarray(coarse, np.float32))
    _fade(plane, mask, edges_of(mask))
