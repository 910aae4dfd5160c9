"""Taking a print away from a scan."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import kernel, reads, writes
from kernels.lanes import LANES, broadcast, floats, ints, load, maximum, minimum, store

LEVEL = 168  # the grey of a pixel that is as expected
BLACK = 16  # grey levels added before a logarithm or a ratio, so that the noise of dark pixels does not explode


@kernel(reads("int32", 2), reads("int32", 2), reads("float32", 3), types.intp, reads("float32", 2), writes("int32", 2))
def _level(seen: Any, expected: Any, light: Any, light_rows: int, tones: Any, out: Any) -> None:
    height, width = seen.shape
    pitch, full = light.shape[2], np.float32((LEVEL + BLACK) / 255)
    for y in range(height):
        above, low_share = y // light_rows * 2 * pitch, np.float32(y % light_rows / light_rows)
        for start in range(0, width, LANES):
            x = min(start, width - LANES)  # the last run overlaps the one before
            gain, offset = load(light, above + x), load(light, above + pitch + x)
            gain += (load(light, above + 2 * pitch + x) - gain) * low_share
            offset += (load(light, above + 3 * pitch + x) - offset) * low_share + BLACK
            own, printed, packed = load(seen, y * width + x), load(expected, y * width + x), broadcast(0)
            weight = floats(printed >> 24 & 255) * full
            for channel in range(3):
                wanted = floats(printed >> 8 * channel & 255) * tones[channel, 0] + tones[channel, 1]
                ratio = (floats(own >> 8 * channel & 255) + BLACK) / maximum(wanted * gain + offset, 1)
                packed = packed | ints(minimum(maximum((ratio - 1) * weight + (LEVEL + 0.5), 0), 255)) << 8 * channel
            store(out, y * width + x, packed)


def level(seen: np.ndarray, expected: np.ndarray, light: np.ndarray, light_rows: int, tones: np.ndarray) -> np.ndarray:
    """RGBA: each value is LEVEL, times the ratio of what is seen to what is expected, as far as that is trusted.

    seen, expected: uint8 (height, width, 4), at least LANES wide. The fourth value of `expected` is the trust.
    light: float32 (n, 2, width), the gain and the offset of every `light_rows`th row, up to one past the last.
    tones: (3, 2), a gain and an offset for each channel of `expected`, which come before the light's.
    """
    height, width = seen.shape[:2]
    if expected.shape != seen.shape or width < LANES or light.shape != ((height - 1) // light_rows + 2, 2, width):
        raise ValueError(f"cannot level {seen.shape} pixels by {expected.shape} in a light of {light.shape}")
    out = np.empty_like(seen)
    own, printed, result = (each.view(np.int32)[..., 0] for each in (seen, expected, out))
    _level(own, printed, light, light_rows, tones.astype(np.float32), result)
    return out
