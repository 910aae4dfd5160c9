"""The edges of a small picture as points, each with a vote for being a part's and not the conveyor's."""

from typing import Any

import numpy as np
from numba import types

from kernels.ground import shared
from kernels.jit import inlined, kernel, reads, writes

HALF_WEIGHT = 32  # the gradient, as Sobel's filter gives it, that has half a vote: a step of 8 grey levels
GROUND_VARIES = 0.4  # by this share of a step that it has at both ends of the scan
GROUND_VOTE, LEAST_WORTH = 0.25, 0.35  # for an edge that is the ground's own, and for one at which no ground ends


@inlined
def _ground_steps(one: Any, other: Any) -> Any:
    """(2, n, channels): the step that both ends have, and how far it may vary."""
    out = np.zeros((2, *one.shape), np.float32)
    for i in range(len(one)):
        for c in range(one.shape[1]):
            out[0, i, c] = shared(one[i, c], other[i, c])
            for near in range(max(i - 1, 0), min(i + 2, len(one))):
                out[1, near, c] = max(out[1, near, c], GROUND_VARIES * abs(out[0, i, c]))
    return out


@inlined
def _unexplained(step: float, ground: Any, i: int, c: int) -> float:
    return min(abs(step), max(abs(step - ground[0, i, c]) - ground[1, i, c], 0))


@inlined
def _weight(x: float, y: float) -> float:
    gradient = np.sqrt(x * x + y * y)
    return gradient / (gradient + HALF_WEIGHT)


@kernel(
    reads("uint8", 2),
    *[reads("int16", 3)] * 2,
    reads("float32", 2),
    reads("boolean", 1),
    *[types.intp] * 2,
    writes("float64", 2),
)
def _edge_votes(edges: Any, across: Any, along: Any, parting: Any, rails: Any, left: int, right: int, out: Any) -> None:
    height, width, channels = across.shape
    by_column, by_row = _ground_steps(across[0], across[-1]), _ground_steps(along[:, left], along[:, right])
    count = 0
    for y in range(height):
        for x in range(width):
            if not edges[y, x]:
                continue
            most, c = -1, 0
            for channel in range(channels):
                size = across[y, x, channel] ** 2 + along[y, x, channel] ** 2
                if size > most:
                    most, c = size, channel
            gx, gy = float(across[y, x, c]), float(along[y, x, c])
            own = _weight(0 if rails[x] else _unexplained(gx, by_column, x, c), _unexplained(gy, by_row, y, c))
            worth = LEAST_WORTH + (1 - LEAST_WORTH) * min(parting[y, x], 1)
            angle = np.arctan2(gy, gx)
            out[0, count], out[1, count] = x - (width - 1) / 2, y - (height - 1) / 2
            out[2, count] = angle + np.pi if angle < 0 else angle
            out[3, count] = max(own, GROUND_VOTE * _weight(gx, gy)) * worth
            count += 1


def edge_votes(
    edges: np.ndarray,
    across: np.ndarray,
    along: np.ndarray,
    parting: np.ndarray,
    rails: np.ndarray,
    bed: tuple[int, int],
) -> np.ndarray:
    """(4, n): for each nonzero of `edges`, x and y from the centre, the angle of its gradient in [0, π], and its vote.

    Belts and rails are the same at both ends of a column, and rollers at both ends of a row, which are at `bed`.
    across, along: (rows, columns, channels), the gradient.
    parting: from 0 to 1 or more, how clearly the ground ends at each cell.
    rails: true for the columns in which no step across is a part's.
    """
    if not (edges.shape == across.shape[:2] == along.shape[:2] == parting.shape and len(rails) == edges.shape[1]):
        raise ValueError("the pictures differ in size")
    out = np.empty((4, np.count_nonzero(edges)))
    _edge_votes(edges, across, along, parting, rails, *bed, out)
    return out
