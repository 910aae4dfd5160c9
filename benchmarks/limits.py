"""The two hottest kernels, against the least time in which this core could do their instructions.

usage: python -m benchmarks.limits
"""

import timeit

import numba
import numpy as np

from benchmarks.common import heading, row
from kernels import lcv, lines
from kernels.lanes import LANES, SHORT_LANES, broadcast, load, registers, store
from kernels.memory import aligned

ROUNDS = 1_000_000
LCV_OPERATIONS = 425  # on vectors, for 16 pixels at 3×3, counted in the AVX-512 machine code
LINE_LOADS = 18.5  # for 32 pixels in one direction: 8.5 for the sum, 3 for its flanks and 7 to pool it


@numba.njit
def _arithmetic(out, whole, factor):
    """Sixteen independent operations a round, half of them on floats."""
    floats, ints = registers(8, 0.0), registers(8, 0)
    for i in range(8):
        floats[i], ints[i] = load(out, i * LANES), load(whole, i * LANES)
    for _ in range(ROUNDS):
        for i in range(8):
            floats[i] = floats[i] * factor + factor
            ints[i] += ints[(i + 4) % 8]
    for i in range(8):
        store(out, i * LANES, floats[i])
        store(whole, i * LANES, ints[i])


@numba.njit
def _loads(shorts):
    """Eight a round, each across two lines of the first-level cache."""
    summed = broadcast(np.int16(0))
    for step in range(ROUNDS):
        at, own = step % 128 * SHORT_LANES, broadcast(np.int16(0))
        for i in range(8):
            own += load(shorts, at + 353 * i + 1)
        summed += own
    store(shorts, 0, summed)


def best_ms(work):
    return 1000 * min(timeit.repeat(work, number=1, repeat=15))


def main():
    rng, side = np.random.default_rng(0), 1024
    rgb, mask = rng.integers(60, 200, (side, side, 3), np.uint8), np.ones((side, side), np.uint8)
    detail = np.pad(rng.integers(-900, 900, (side, side), np.int16), lines.MARGIN)
    gains = np.full(lines.DIRECTIONS, 3000, np.int16)
    operation_ms = best_ms(lambda: _arithmetic(aligned(128, np.float32), aligned(128, np.int32), 0.5)) / 16 / ROUNDS
    load_ms = best_ms(lambda: _loads(aligned(8192, np.int16))) / 8 / ROUNDS
    heading("kernel, on 1024²", "ms", "least ms", "share of the limit")
    for name, work, least_ms in (
        ("LCV 3×3", lambda: list(lcv.feature_bands(rgb, mask, 3)), LCV_OPERATIONS / LANES * operation_ms),
        ("lines", lambda: lines.pool_lines(detail, gains, 16), LINE_LOADS * lines.DIRECTIONS / SHORT_LANES * load_ms),
    ):
        row(name, f"{(ms := best_ms(work)):.1f}", f"{least_ms * side**2:.1f}", f"{least_ms * side**2 / ms:.0%}")


if __name__ == "__main__":
    main()
