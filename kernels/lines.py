"""Faint lines: detail summed along 16 directions, over 13 pixels and over three such lengths that may bend.

A line must stand out from both its flanks, so a step between two inks is none.
"""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import SHORT_LANES, broadcast, load, maximum, minimum, scaled, store
from kernels.memory import aligned

DIRECTIONS = 16
LENGTH = 13
FLANK = 2  # pixels from a line to each of its sides
DETAIL_UNIT = 512  # one standard deviation
DETAIL_LIMIT = 2304  # a sum of LENGTH of them fits an int16
MARGIN = 64  # of zeros round the detail, so that no loop needs a border case
LINE_UNIT = 64  # a sum of one standard deviation for its direction
_MOST_GAIN = 3  # over that of white noise: a weave can be almost silent in some directions

# A tile of sums stays in the second-level cache while all directions pass over it.
_TILE_ROWS, _TILE_COLUMNS = 128, 320
_HALO = LENGTH + 1 + FLANK
REACH = _HALO + LENGTH // 2  # rows from a pixel to the furthest that counts for it
_SIDE = SHORT_LANES // 2
_PITCH = _TILE_COLUMNS + 2 * _SIDE
_PLANE = (_TILE_ROWS + 2 * _HALO) * _PITCH

_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
_SLOPES = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])
_SLOPES /= np.abs(_SLOPES).max(1, keepdims=True)
STEPS = np.rint(np.arange(-(LENGTH // 2), LENGTH // 2 + 1)[:, None] * _SLOPES[:, None]).astype(np.int64)  # dy, dx
ENDS = np.rint(LENGTH * _SLOPES).astype(np.int64)
STEEP = (np.abs(_SLOPES[:, 1]) < 0.999).astype(np.int64)  # its flanks lie beside it, and not above and below

# A sum is bound by its loads, which straddle cache lines. So neighbours are added first, in one of four ways for a
# quarter of the directions each, and a line is then five such pairs and three pixels.
_PAIRS = 5
_WAYS = np.array([[0, 1], [1, 1], [1, 0], [1, -1]])
_PAIR_PITCH = _PITCH + SHORT_LANES
_PAIR_PLANE = (_TILE_ROWS + 2 * REACH) * _PAIR_PITCH


def _in_pairs(steps: np.ndarray) -> tuple[int, list[list[int]]]:
    """The way, and where the pairs begin and then where the other pixels lie."""
    for way, step in enumerate(_WAYS):
        left = sorted(steps.tolist())
        pairs: list[list[int]] = []
        for pixel in list(left):
            if len(pairs) < _PAIRS and pixel in left and (partner := (pixel + step).tolist()) in left:
                left, pairs = [each for each in left if each not in (pixel, partner)], [*pairs, pixel]
        if len(pairs) == _PAIRS:
            return way, pairs + left
    raise ValueError("a direction has too few pairs")


_WAY_OF, _TERMS = map(np.array, zip(*map(_in_pairs, STEPS), strict=True))


@inlined
def _sum_along(detail: Any, at: int, offsets: Any) -> Any:
    summed = load(detail, at + offsets[0])
    for i in range(1, LENGTH):
        summed += load(detail, at + offsets[i])
    return summed


@inlined
def _offsets(detail: Any, direction: int, out: Any) -> None:
    for i in range(LENGTH):
        out[i] = (STEPS[direction, i, 0] + MARGIN) * detail.shape[1] + STEPS[direction, i, 1] + MARGIN


@kernel(reads("int16", 2), reads("int64", 1), writes("int16", 3))
def _sample_sums(detail: Any, places: Any, out: Any) -> None:
    """A quarter of each sum less the mean of its flanks."""
    offsets = np.empty(LENGTH, np.int64)
    for direction in range(DIRECTIONS):
        _offsets(detail, direction, offsets)
        flank = FLANK * (1 if STEEP[direction] else detail.shape[1])
        for i in range(len(places)):
            ridge = _sum_along(detail, places[i], offsets) >> 2
            for at in places[i] - flank, places[i] + flank:
                ridge -= _sum_along(detail, at, offsets) >> 3
            store(out, (direction * len(places) + i) * SHORT_LANES, ridge)


@inlined
def _pair_up(detail: Any, corner: int, way: int, rows: int, columns: int, planes: Any) -> None:
    partner = _WAYS[way, 0] * detail.shape[1] + _WAYS[way, 1]
    for y in range(-REACH, rows + REACH):
        for x in range(-2 * _SIDE, columns + 2 * _SIDE, SHORT_LANES):
            at, to = corner + y * detail.shape[1] + x, 2 * _PLANE + (y + REACH) * _PAIR_PITCH + x + 2 * _SIDE
            store(planes, to, load(detail, at) + load(detail, at + partner))


@inlined
def _ridges_of_tile(detail: Any, corner: int, direction: int, gain: int, size: Any, planes: Any) -> None:
    """Plane 1 gets how far each sum lies beyond both its flanks; plane 0 holds the sums, and plane 2 the pairs."""
    rows, columns = size
    reach, flank = abs(ENDS[direction, 0]) + 1, FLANK * (1 if STEEP[direction] else _PITCH)
    pitch, terms = detail.shape[1], _TERMS[direction]
    for y in range(-reach - FLANK, rows + reach + FLANK):
        paired, single = 2 * _PLANE + (y + REACH) * _PAIR_PITCH + 2 * _SIDE, corner + y * pitch
        for x in range(-_SIDE, columns + _SIDE, SHORT_LANES):
            summed = broadcast(np.int16(0))
            for i in range(_PAIRS):
                summed += load(planes, paired + terms[i, 0] * _PAIR_PITCH + terms[i, 1] + x)
            for i in range(_PAIRS, LENGTH - _PAIRS):
                summed += load(detail, single + terms[i, 0] * pitch + terms[i, 1] + x)
            store(planes, (y + _HALO) * _PITCH + _SIDE + x, scaled(summed, gain))
    for y in range(_HALO - reach, _HALO + rows + reach):
        for at in range(y * _PITCH, y * _PITCH + columns + 2 * _SIDE, SHORT_LANES):
            own, one, other = load(planes, at), load(planes, at - flank), load(planes, at + flank)
            store(planes, _PLANE + at, own - minimum(maximum(own, minimum(one, other)), maximum(one, other)))


@inlined
def _pool_tile(sums: Any, direction: int, rows: int, columns: int, cell: int, peaks: Any) -> None:
    """Raise the peaks of each column of each row of cells. The outer lengths may lie a pixel to either side."""
    end, side = ENDS[direction, 0] * _PITCH + ENDS[direction, 1], 1 if STEEP[direction] else _PITCH
    plane = peaks[0].size
    for y in range(rows // cell):
        for x in range(0, columns, SHORT_LANES):
            to = 4 * STEEP[direction] * plane + y * _TILE_COLUMNS + x
            dark, light = load(peaks, to), load(peaks, plane + to)
            long_dark, long_light = load(peaks, 2 * plane + to), load(peaks, 3 * plane + to)
            for row in range(y * cell, (y + 1) * cell):
                at = _PLANE + (row + _HALO) * _PITCH + _SIDE + x
                low = high = load(sums, at)
                dark, light = minimum(dark, low), maximum(light, high)
                for outer in at - end, at + end:
                    a, b, c = load(sums, outer - side), load(sums, outer), load(sums, outer + side)
                    low, high = low + minimum(minimum(a, b), c), high + maximum(maximum(a, b), c)
                long_dark, long_light = minimum(long_dark, low), maximum(long_light, high)
            store(peaks, to, dark)
            store(peaks, plane + to, light)
            store(peaks, 2 * plane + to, long_dark)
            store(peaks, 3 * plane + to, long_light)


@kernel(reads("int16", 2), reads("int16", 1), types.intp, writes("int16", 1), writes("float32", 3))
def _pool_lines(detail: Any, gains: Any, cell: int, sums: Any, out: Any) -> None:
    height, width = out.shape[1] * cell, out.shape[2] * cell
    peaks = np.empty((8, _TILE_ROWS // cell, _TILE_COLUMNS), np.int16)
    for top in range(0, height, _TILE_ROWS):
        for left in range(0, width, _TILE_COLUMNS):
            rows, columns = min(_TILE_ROWS, height - top), min(_TILE_COLUMNS, width - left)
            for at in range(0, peaks.size, SHORT_LANES):
                store(peaks, at, broadcast(np.int16(0)))
            corner = (top + MARGIN) * detail.shape[1] + left + MARGIN
            for way in range(len(_WAYS)):
                _pair_up(detail, corner, way, rows, columns, sums)
                for direction in range(DIRECTIONS):
                    if _WAY_OF[direction] == way:
                        _ridges_of_tile(detail, corner, direction, gains[direction], (rows, columns), sums)
                        _pool_tile(sums, direction, rows, columns, cell, peaks)
            for kind in range(8):
                for y in range(rows // cell):
                    for x in range(columns // cell):
                        peak = 0
                        for i in range(x * cell, (x + 1) * cell):
                            peak = max(peak, abs(peaks[kind, y, np.uintp(i)]))
                        out[kind, top // cell + y, left // cell + x] = peak / LINE_UNIT


def sample_ridges(detail: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For `line_gains`: (DIRECTIONS, places, 32), of the pixels that start at each of these places."""
    height, width = (side - 2 * MARGIN for side in detail.shape)
    if ((rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)).any():
        raise ValueError("a place lies outside the detail")
    samples = np.empty((DIRECTIONS, len(rows), SHORT_LANES), np.int16)
    _sample_sums(detail, (rows * detail.shape[1] + columns).astype(np.int64), samples)
    return samples


def line_gains(samples: np.ndarray) -> np.ndarray:
    """What brings each direction's sums to LINE_UNIT."""
    spreads = np.abs(samples).reshape(DIRECTIONS, -1).mean(1, dtype=np.float32) * 4 * np.sqrt(np.pi / 2)
    return (65536 * LINE_UNIT / np.maximum(spreads, DETAIL_UNIT * LENGTH**0.5 / _MOST_GAIN)).astype(np.int16)


def pool_lines(detail: np.ndarray, gains: np.ndarray, cell: int) -> np.ndarray:
    """(8, cells down, cells across): the strongest dark and light line through each cell, short and then long.

    The first four are of the flatter half of the directions, and the last four of the steeper.

    detail: from `clip_detail`, of whole cells. The unit is a short line's standard deviation.
    """
    height, width = (side - 2 * MARGIN for side in detail.shape)
    if height % cell or width % cell or _TILE_ROWS % cell or gains.shape != (DIRECTIONS,):
        raise ValueError(f"cannot pool {height} × {width} pixels in cells of {cell}")
    out = np.empty((8, height // cell, width // cell), np.float32)
    _pool_lines(detail, gains, cell, aligned(2 * _PLANE + _PAIR_PLANE, np.int16), out)
    return out
