"""Readings of the conveyor beside a part, and the steps that they have in common."""

from typing import Any

import numpy as np

from kernels.jit import inlined, kernel, reads, writes

STRIP_PX = 4  # of each reading
VARIES = 0.35  # by this share of a step, from place to place
RAIL_STEP, AT_A_RAIL = 6, 20  # grey levels, and times such a step: a rail's edge is no part's, whatever lies beside it


@inlined
def shared(one: float, other: float) -> float:
    """The smaller of two steps if they go the same way, and else none."""
    return min(max(one, min(other, 0)), max(other, 0))


@kernel(reads("uint8", 3), reads("intp", 2), *[writes("float32", 3)] * 2)
def _read(scan: Any, places: Any, columns: Any, rows: Any) -> None:
    for end in range(2):
        left, top = places[end, 0], places[end, 1]
        for c in range(3):
            own = np.uintp(min(c, scan.shape[2] - 1))
            for x in range(np.uintp(scan.shape[1])):
                total = 0
                for k in range(STRIP_PX):
                    total += scan[np.uintp(top + k), x, own]
                columns[end, x, c] = total / STRIP_PX
            crossing = columns[end, left : left + STRIP_PX, c].sum() / STRIP_PX
            for y in range(np.uintp(len(scan))):
                total = 0
                for k in range(STRIP_PX):
                    total += scan[y, np.uintp(left + k), own]
                rows[end, y, c] = total / STRIP_PX - crossing


def read_ground(scan: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the strips that begin at two places, (2, 2) of x and y; one beyond the scan is read at its border.

    (2, width, 3), the colour of each column; and (2, height, 3), how each row differs from that of the place.
    """
    if min(scan.shape[:2]) < STRIP_PX:
        raise ValueError(f"no ground can be read in {scan.shape} pixels")
    height, width = scan.shape[:2]
    within = [
        [min(max(int(x), 0), width - STRIP_PX), min(max(int(y), 0), height - STRIP_PX)] for x, y in places.tolist()
    ]
    columns, rows = np.empty((2, width, 3), np.float32), np.empty((2, height, 3), np.float32)
    _read(scan, np.array(within, np.intp), columns, rows)
    return columns, rows


@kernel(reads("float32", 3), reads("boolean", 1), writes("float32", 2))
def _steps(readings: Any, rails: Any, out: Any) -> None:
    for i in range(1, len(out) - 1):
        common = first = second = 0.0
        for c in range(3):
            one, other = readings[0, i + 1, c] - readings[0, i - 1, c], readings[1, i + 1, c] - readings[1, i - 1, c]
            out[i, c] = shared(one, other)
            common, first, second = common + abs(out[i, c]), first + abs(one), second + abs(other)
        either = max(first, second) / 3
        room = AT_A_RAIL * either if i < len(rails) and rails[i] and either > RAIL_STEP else VARIES * common / 3
        for near in range(i - 1, i + 2):
            out[near, 3] = max(out[near, 3], room)


def common_steps(readings: np.ndarray, rails: np.ndarray) -> np.ndarray:
    """(n, 4): the step over two pixels that both readings have, in each channel, and how far it may vary.

    `rails` is true near a rail's edge, and may end early.
    """
    out = np.zeros((readings.shape[1], 4), np.float32)
    _steps(readings, rails, out)
    return out
