"""The mean colour of a part's pixels, tone by tone, where a tone is a range of one eigenchannel."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import kernel, reads, writes
from kernels.lanes import LANES, broadcast, ints, load, maximum, minimum, registers, store, tally_colour
from kernels.lcv import FEATURES, PITCH, WEIGHT, Band
from kernels.memory import flat_rows

BINS = 2048
_ROW = (FEATURES + 1) * PITCH


@kernel(reads("float32", 3), *[types.intp] * 3, reads("uint8", 1), reads("float32", 1), writes("uint32", 2))
def _add_colours(planes: Any, corner: int, pitch: int, columns: int, rgb: Any, to_bin: Any, sums: Any) -> None:
    bins = np.empty(PITCH, np.uint32)
    weights = registers(FEATURES, 0.0)
    for i in range(FEATURES):
        weights[i] = broadcast(to_bin[i])
    for row in range(len(planes)):
        for x in range(0, columns, LANES):
            place = broadcast(to_bin[FEATURES])
            for i in range(FEATURES):
                place += load(planes, row * _ROW + i * PITCH + x) * weights[i]
            place = minimum(maximum(place, 0), BINS - 1) + 1
            store(bins, x, ints(place * load(planes, row * _ROW + WEIGHT * PITCH + x)))
        for x in range(columns):  # unsigned, so that Numba adds no test for a negative index
            tally_colour(sums, 4 * bins[np.uintp(x)], rgb, corner + row * pitch + 3 * x)


class ToneSums:
    """Adds up the colours of a part's pixels in bins of tone.

    rgb: uint8 (height, width, 3). A pixel's bin is the floor of to_bin · [features, 1], held within BINS.
    """

    _PACKED_PIXELS = 2**23  # so many cannot overflow a uint32

    def __init__(self, rgb: np.ndarray, to_bin: np.ndarray) -> None:
        if to_bin.shape != (FEATURES + 1,) or rgb.shape[2:] != (3,):
            raise ValueError(f"cannot sum {rgb.shape} pixels by a projection of {to_bin.shape}")
        (self._rgb, self._pitch), self._shape, self._to_bin = flat_rows(rgb), rgb.shape, to_bin.astype(np.float32)
        self._packed, self._pending = np.zeros((BINS + 1, 4), np.uint32), 0  # the first bin takes what does not count
        self._sums = np.zeros((BINS, 4), np.int64)

    def add(self, band: Band) -> None:
        if band.top + len(band.planes) >= self._shape[0] or band.left + band.columns >= self._shape[1]:
            raise ValueError("the band is not of this image")
        corner = band.top * self._pitch + 3 * band.left
        _add_colours(band.planes, corner, self._pitch, band.columns, self._rgb, self._to_bin, self._packed)
        self._pending += len(band.planes) * band.columns
        if self._pending > self._PACKED_PIXELS:
            self.sums()

    def sums(self) -> np.ndarray:
        """(BINS, 4): the sums of red, green and blue, and the count."""
        self._sums += self._packed[1:]
        self._packed[:], self._pending = 0, 0
        return self._sums

    def means(self, tones: int) -> np.ndarray:
        """(tones, 3): the mean RGB of so many equal shares of the pixels, in the order of the bins."""
        return equal_shares(self.sums(), tones)


def equal_shares(sums: np.ndarray, shares: int) -> np.ndarray:
    """The means of so many equal shares, from bins that each have their sums and last their count."""
    running = np.vstack([np.zeros(sums.shape[1]), sums[sums[:, -1] > 0].cumsum(0)])
    borders = np.linspace(0, running[-1, -1], shares + 1)
    at_borders = np.column_stack([np.interp(borders, running[:, -1], column) for column in running.T[:-1]])
    return np.diff(at_borders, axis=0) / borders[1]
