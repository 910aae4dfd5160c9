"""Flat-field correction of a block of rows, in the one pass that copies it out of the driver's buffer."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from kernels.jit import kernel, reads, writes
from kernels.lanes import LANES, floats, ints, load, maximum, minimum, store


@functools.cache
def _kernel(dtype: str) -> Callable[..., None]:
    @kernel(reads(dtype, 2), reads("float32", 2), reads("float32", 2), writes("uint8", 2), variant=dtype)
    def correct(raw: Any, dark: Any, gain: Any, out: Any) -> None:
        rows, width = out.shape
        for y in range(rows):
            table = y % len(gain) * width
            for step in range(0, width, LANES):
                x = min(step, width - LANES)  # the last step overlaps the one before
                value = (floats(load(raw, y * width + x)) - load(dark, table + x)) * load(gain, table + x) + 0.5
                store(out, y * width + x, ints(minimum(maximum(value, 0), 255)))

    return correct


def flat_field(raw: np.ndarray, dark: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """uint8 of (raw - dark) * gain, rounded.

    raw: uint8 or uint16 (rows, width[, channels]). dark, gain: float32 (1 or 2, ...): two rows for a Bayer mosaic.
    """
    if dark.shape != gain.shape or gain.shape[1:] != raw.shape[1:] or gain[0].size < LANES:
        raise ValueError(f"cannot correct rows of {raw.shape} with tables of {gain.shape}")
    out, width = np.empty(raw.shape, np.uint8), gain[0].size
    flat = [np.ascontiguousarray(each).reshape(-1, width) for each in (raw, dark, gain, out)]
    _kernel(raw.dtype.name)(*flat)
    return out
