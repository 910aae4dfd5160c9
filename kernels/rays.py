"""The rays that cross a part's sides, one for each pixel of its perimeter."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes

SIDE_COLUMNS = 14  # x and y of its line's middle, and of its direction; half its length; curve (3); waves (5); start


@inlined
def _slope(one: Any, other: Any) -> float:
    """Of the line that halves the corner between two sides."""
    return 1 / np.tan(np.arccos(min(one[2] * other[2] + one[3] * other[3], 0.999)) / 2)


@kernel(*[reads("float64", 2)] * 2, reads("intp", 1), types.float64, writes("float64", 2))
def _rays(sides: Any, vertices: Any, counts: Any, most_wave: float, out: Any) -> None:
    ray = 0
    for k in range(len(sides)):
        side, following = sides[k], (k + 1) % len(sides)
        x, y, dx, dy, half, start = side[0], side[1], side[2], side[3], side[4], side[13]
        first = (vertices[k, 0] - x) * dx + (vertices[k, 1] - y) * dy
        length = max((vertices[following, 0] - x) * dx + (vertices[following, 1] - y) * dy - first, 2)
        rising, falling, middle = _slope(side, sides[k - 1]), _slope(side, sides[following]), -np.inf
        for other in range(len(vertices)):
            middle = max(middle, ((x - vertices[other, 0]) * dy - (y - vertices[other, 1]) * dx) / 2)
        for i in range(counts[k]):
            from_start = (i + 0.5) * length / counts[k]
            along = first + from_start
            t, most = along / half, 2 * most_wave * half
            wave = min(max(side[8] + t * (side[9] + t * (side[10] + t * (side[11] + t * side[12]))), -most), most)
            height = side[5] + t * (side[6] + t * side[7]) + wave + start
            out[ray, 0], out[ray, 1] = x + along * dx + height * dy, y + along * dy - height * dx
            out[ray, 2], out[ray, 3], out[ray, 5] = dy, -dx, start
            out[ray, 4] = min(from_start * rising, (length - from_start) * falling, middle) + start + 2
            ray += 1


def cast_rays(sides: np.ndarray, vertices: np.ndarray, most_wave: float) -> tuple[np.ndarray, np.ndarray]:
    """The rays, clockwise, and how many each side has. A ray ends where another side is nearer.

    rays: (n, 6) of x, y, the outward normal, how far the ray may go, and how far outside the side it starts.
    sides: (k, SIDE_COLUMNS), each of which begins at its vertex. Waves are held to `most_wave` of a side's length.
    """
    if sides.shape != (len(vertices), SIDE_COLUMNS):
        raise ValueError(f"a table of {sides.shape} does not describe {len(vertices)} sides")
    lengths = ((np.concatenate([vertices[1:], vertices[:1]]) - vertices) * sides[:, 2:4]).sum(1)
    counts = np.maximum(np.rint(lengths), 2).astype(np.intp)
    out = np.empty((counts.sum(), 6))
    _rays(sides, vertices, counts, most_wave, out)
    return out, counts
