"""Statistics of the colour features: their moments, and their histogram in an eigenspace (equations 6 and 8)."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from kernels.jit import kernel, reads, writes
from kernels.lanes import LANES, broadcast, ints, load, maximum, minimum, registers, store, total
from kernels.lcv import FEATURES, PITCH, WEIGHT, Band

_ROW = (FEATURES + 1) * PITCH
_PRODUCTS = FEATURES * (FEATURES + 1) // 2
MAX_CELLS = 2**22


class Moments(NamedTuple):
    """The mean and the covariance of the nine colour features over some pixels."""

    pixels: float
    mean: np.ndarray  # (9,)
    covariance: np.ndarray  # (9, 9)


@kernel(reads("float32", 3), types.intp, writes("float64", 2))
def _add_moments(planes: Any, columns: int, sums: Any) -> None:
    """Add Σ w·[x, 1]·[x, 1]ᵀ to the lower triangle of `sums`."""
    # Summing about one of the band's own pixels keeps float32 accurate, though angles vary by a thousandth.
    origin = planes[0, :, 0]
    centred, first, second = registers(FEATURES, 0.0), registers(FEATURES, 0.0), registers(_PRODUCTS, 0.0)
    weights = broadcast(0.0)
    for i in range(FEATURES):
        first[i] = broadcast(0.0)
    for i in range(_PRODUCTS):
        second[i] = broadcast(0.0)
    for row in range(len(planes)):
        for at in range(row * _ROW, row * _ROW + columns, LANES):
            weight = load(planes, at + WEIGHT * PITCH)
            weights += weight
            for i in range(FEATURES):
                centred[i] = (load(planes, at + i * PITCH) - origin[i]) * weight
                first[i] += centred[i]
            for i in range(FEATURES):
                for j in range(FEATURES):
                    if j <= i:
                        second[i * (i + 1) // 2 + j] += centred[i] * centred[j]
    count = np.float64(total(weights))
    shifts = np.empty(FEATURES)
    sums[WEIGHT, WEIGHT] += count
    for i in range(FEATURES):
        shifts[i] = total(first[i])
        summed = shifts[i] + count * origin[i]
        sums[WEIGHT, i] += summed
        for j in range(i + 1):
            sums[i, j] += total(second[i * (i + 1) // 2 + j]) + summed * origin[j] + shifts[j] * origin[i]


class MomentSums:
    """Adds up bands of features, and gives their `Moments`."""

    def __init__(self) -> None:
        self._sums = np.zeros((FEATURES + 1, FEATURES + 1))

    def add(self, band: Band) -> None:
        _add_moments(band.planes, band.columns, self._sums)

    def moments(self) -> Moments:
        """Of the features of the pixels that count. With none, all are zero."""
        pixels = self._sums[WEIGHT, WEIGHT]
        sums = (self._sums + np.tril(self._sums, -1).T) / max(pixels, 1)
        mean = sums[WEIGHT, :FEATURES]
        return Moments(pixels, mean, sums[:FEATURES, :FEATURES] - np.outer(mean, mean))


@kernel(reads("float32", 3), types.intp, reads("float32", 2), reads("int64", 1), writes("int32", 1))
def _add_counts(planes: Any, columns: int, to_bins: Any, shape: Any, counts: Any) -> None:
    features = registers(FEATURES, 0.0)
    cells = np.empty(PITCH, np.uint32)
    for row in range(len(planes)):
        for x in range(0, columns, LANES):
            for i in range(FEATURES):
                features[i] = load(planes, row * _ROW + i * PITCH + x)
            cell = broadcast(0)
            for axis in range(len(shape)):
                place = broadcast(to_bins[axis, FEATURES])
                for i in range(FEATURES):
                    place += features[i] * to_bins[axis, i]
                cell = cell * shape[axis] + ints(minimum(maximum(place, 0), shape[axis] - 1))
            store(cells, x, (cell + 1) * ints(load(planes, row * _ROW + WEIGHT * PITCH + x)))
        for x in range(columns):  # apart from the arithmetic, so that the scattered increments overlap
            counts[cells[x]] += 1


class Histogram:
    """Counts on a grid over projected features. A value beyond the grid goes to the outermost bin.

    to_bins: (axes, 10). Along each axis, the bin is the floor of to_bins · [features, 1].
    """

    def __init__(self, to_bins: np.ndarray, shape: np.ndarray) -> None:
        cells = np.prod(shape, dtype=float)
        if to_bins.shape != (len(shape), FEATURES + 1) or min(shape) < 1 or cells > MAX_CELLS:
            raise ValueError(f"cannot count a projection of {to_bins.shape} on a grid of {shape}")
        self._grid = np.ascontiguousarray(to_bins, np.float32), np.ascontiguousarray(shape, np.int64)
        self._counts = np.zeros(int(cells) + 1, np.int32)  # the first takes the pixels that do not count
        self.counts = self._counts[1:]

    def add(self, band: Band) -> None:
        _add_counts(band.planes, band.columns, *self._grid, self._counts)


@kernel(reads("int32", 1), reads("int32", 1))
def _correlation_sums(one: Any, other: Any) -> tuple[int, ...]:
    occupied = a = b = aa = bb = ab = 0
    for i in range(len(one)):
        occupied += (one[i] | other[i]) != 0
        a += one[i]
        b += other[i]
        aa += one[i] * one[i]
        bb += other[i] * other[i]
        ab += one[i] * other[i]
    return occupied, a, b, aa, bb, ab


def ncc(one: np.ndarray, other: np.ndarray) -> float:
    """Equation 8 for two int32 histograms, over the bins that either occupies."""
    if one.shape != other.shape:
        raise ValueError("the histograms have different grids")
    n, a, b, aa, bb, ab = _correlation_sums(one, other)
    variances = (n * aa - a * a) * (n * bb - b * b)
    if variances == 0:
        raise ValueError("a colour histogram is empty or flat, so it has no correlation")
    return (n * ab - a * b) / variances**0.5
