"""Keys that say which cells round each cell are dark, and the offsets for which two pictures' keys vote."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes

KEY_ROWS, SPACING = 4, 2  # a key's bits lie in so many rows, so many cells apart
LEAST_VOTES = 3  # in one bin of 2 × 2 offsets
APART = 4  # bins, within which a weaker peak is part of a stronger
COMMONEST = 4096  # places of one key


@kernel(reads("uint8", 3), types.intp, types.intp, writes("int32", 2))
def _keys(cells: Any, dark: int, columns: int, out: Any) -> None:
    height, width = out.shape
    bits, runs = np.empty(cells.shape[1], np.int32), np.zeros((len(cells), width), np.int32)
    for y in range(len(cells)):
        for x in range(len(bits)):  # an unknown cell makes every key that holds it negative
            bits[x] = -1 if cells[y, x, 1] < 255 else cells[y, x, 0] < dark
        for k in range(columns):
            run, own = runs[y], bits[k * SPACING :]
            for x in range(width):
                run[x] |= own[x] << k
    for y in range(height):
        for k in range(KEY_ROWS):
            run, own = out[y], runs[y + k * SPACING]
            for x in range(width):
                run[x] |= own[x] << k * columns


def keys(cells: np.ndarray, dark: int, columns: int) -> np.ndarray:
    """int32, by the top left cell of each: KEY_ROWS × `columns` bits. It is negative if a cell is unknown.

    cells: uint8 (height, width, 2), a value and 255 where that is known. A value below `dark` sets its bit.
    """
    shape = np.maximum(np.subtract(cells.shape[:2], (np.array([KEY_ROWS, columns]) - 1) * SPACING), 0)
    _keys(cells, dark, columns, out := np.zeros(shape, np.int32))
    return out


@inlined
def _slot(table: Any, number: int) -> Any:
    """Where a bin is in a hash table, or would be."""
    last = np.uintp(len(table) - 1)
    slot = np.uintp(number * 2654435761 >> 12) & last
    while table[slot, 1] and table[slot, 0] != number:
        slot = (slot + np.uintp(1)) & last
    return slot


@inlined
def _commonest_within(counts: Any, most_votes: int) -> int:
    votes = np.zeros(COMMONEST + 2, np.int64)
    for count in counts:
        votes[min(count, COMMONEST + 1)] += count
    total = 0
    for count in range(COMMONEST + 1):
        total += votes[count]
        if total > most_votes:
            return count - 1
    return COMMONEST


@kernel(reads("int32", 2), reads("int32", 1), reads("uint32", 1), *[types.intp] * 2, writes("float64", 2))
def _peaks(own: Any, starts: Any, places: Any, shift: int, most_votes: int, out: Any) -> int:
    height, width = own.shape
    firsts, counts = np.zeros(height * width, np.int32), np.zeros(height * width, np.int32)
    for y in range(height):
        for x in range(y & 1, width, 2):
            key = own[y, x]
            if key > 0:
                firsts[y * width + x], counts[y * width + x] = starts[key], starts[key + 1] - starts[key]
    commonest, size = _commonest_within(counts, most_votes), 1024
    while size < 2 * most_votes:
        size *= 2
    table, row = np.zeros((size, 4), np.int32), 1 << shift - 1  # a bin, its votes, and their odd x and odd y
    for y in range(height):
        for x in range(y & 1, width, 2):
            first, count = firsts[y * width + x], counts[y * width + x]
            for k in range(first, first + count if count <= commonest else first):
                offset = np.int64(places[k]) - (y << shift) - x
                number = (offset >> shift + 1) * row + (offset >> 1 & row - 1)
                slot = _slot(table, number)
                table[slot, 0], table[slot, 1] = number, table[slot, 1] + 1
                table[slot, 2], table[slot, 3] = table[slot, 2] + (offset & 1), table[slot, 3] + (offset >> shift & 1)
    found, likely = 0, np.flatnonzero(table[:, 1] >= LEAST_VOTES)
    while found < len(out):
        best = -1
        for slot in likely:
            if table[slot, 1] >= LEAST_VOTES and (best < 0 or table[slot, 1] > table[best, 1]):
                best = int(slot)
        if best < 0:
            break
        middle, votes, sum_x, sum_y = table[best, 0], 0, 0, 0
        for down in range(-APART, APART + 1):
            for across in range(-APART, APART + 1):
                entry = table[_slot(table, middle + down * row + across)]
                if entry[1] > 0 and max(abs(down), abs(across)) <= 1:
                    votes += entry[1]
                    sum_x, sum_y = sum_x + 2 * across * entry[1] + entry[2], sum_y + 2 * down * entry[1] + entry[3]
                entry[1] = -abs(entry[1])
        out[found, 0], out[found, 1] = votes, 2 * (middle % row) + sum_x / votes
        out[found, 2] = 2 * (middle // row) + sum_y / votes
        found += 1
    return found


def peaks(
    own: np.ndarray, starts: np.ndarray, places: np.ndarray, shift: int, most_votes: int, most: int
) -> np.ndarray:
    """(up to `most`, 3): the votes, the x and the y of the offsets with most, from every other of the keys `own`.

    A key's places are places[starts[key]:starts[key + 1]], each (y << shift) + x, and no offset is negative.
    The commonest keys, which say least, are left out so as to keep to `most_votes`.
    """
    out = np.empty((most, 3))
    return out[: _peaks(own, starts, places, shift, most_votes, out)]
