"""How kernels get at memory without copying it."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

_CACHE_LINE = 64


def aligned(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line."""
    room = np.zeros(count + _CACHE_LINE, dtype)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + count]


def flat_rows(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """uint8 pixels from the first to the last, and the step from row to row. A crop of a scan is not copied."""
    if not (pixels[0].flags.c_contiguous and pixels.strides[0] >= pixels[0].size):
        pixels = np.ascontiguousarray(pixels)
    pitch = pixels.strides[0]
    return as_strided(pixels, ((len(pixels) - 1) * pitch + pixels[0].size,), (1,), writeable=False), pitch
