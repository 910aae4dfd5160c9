"""Carrying the pixels at a mask's edge outwards, so that there is no step between the part and what fills the belt."""

from typing import Any

import cv2
import numpy as np

from kernels.jit import kernel, reads, writes

REACH = 12


@kernel(writes("uint16", 2), reads("uint8", 2), reads("int32", 2))
def _fade(plane: Any, mask: Any, places: Any) -> None:
    height, width = mask.shape
    for i in range(len(places)):
        x, y = places[i, 0], places[i, 1]
        for turn in range(4 * REACH):
            step, way = turn // 4 + 1, turn % 4
            across, down = x + step * ((way == 1) - (way == 0)), y + step * ((way == 3) - (way == 2))
            if 0 <= across < width and 0 <= down < height and mask[down, across]:
                own = np.int64(plane[y, x])
                plane[y, x] = own + (np.int64(plane[down, across]) - own) * (REACH + 1 - step) // REACH
                break


def fade_out(plane: np.ndarray, mask: np.ndarray) -> None:
    """Blend each pixel just outside the mask with the nearest inside it in its row or column. plane: uint16."""
    if plane.shape != mask.shape:
        raise ValueError(f"cannot fade {plane.shape} pixels with a mask of {mask.shape}")
    near = cv2.dilate(mask, np.ones((2 * REACH + 1,) * 2, np.uint8))
    places = cv2.findNonZero(cv2.compare(near, mask, cv2.CMP_GT))
    _fade(plane, mask, np.empty((0, 2), np.int32) if places is None else places.reshape(-1, 2))
