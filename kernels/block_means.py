"""Shrinking by whole factors, for which OpenCV has a fast path only at a half."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import kernel, reads, writes
from kernels.memory import flat_rows


@kernel(reads("uint8", 1), *[types.intp] * 3, writes("uint8", 3))
def _block_means(pixels: Any, pitch: int, across: int, down: int, out: Any) -> None:
    rows, columns, channels = out.shape
    sums, share = np.empty(columns * across * channels, np.int32), np.float32(1 / (across * down))
    for y in range(rows):
        sums[:] = 0
        for row in range(y * down, (y + 1) * down):  # whole rows first, which vectorises
            line = pixels[row * pitch :]
            for i in range(len(sums)):
                sums[i] += line[i]
        for x in range(columns):
            for channel in range(channels):
                summed = 0
                for i in range(x * across, (x + 1) * across):
                    summed += sums[np.uintp(i * channels + channel)]
                out[y, x, channel] = np.rint(np.float32(summed) * share)


def block_means(pixels: np.ndarray, across: int, down: int) -> np.ndarray:
    """Of each whole block of uint8 pixels, grey or in colour."""
    out = np.empty((len(pixels) // down, pixels.shape[1] // across, pixels[0, 0].size), np.uint8)
    _block_means(*flat_rows(pixels), across, down, out)
    return out if pixels.ndim == 3 else out[..., 0]
