"""The strongest small spot in each 16 × 16 block."""

from typing import Any

import cv2
import numpy as np

from kernels.jit import kernel, reads, writes
from kernels.lanes import broadcast, floats, highest, load, maximum, registers, where
from kernels.lbp import BLOCK

SPOT = 4  # pixels a side: a millimetre on the slate paper's rig
_ROWS = BLOCK + SPOT - 1


@kernel(reads("uint8", 2), reads("uint8", 2), reads("float32", 2), writes("float32", 2))
def _strongest(grey: Any, mask: Any, background: Any, out: Any) -> None:
    across = registers(_ROWS, 0.0)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            for row in range(_ROWS):
                at = (y * BLOCK + row) * grey.shape[1] + x * BLOCK
                summed = broadcast(0.0)
                for i in range(at, at + SPOT):
                    summed += where(load(mask, i) != 0, floats(load(grey, i)) - background[y, x], 0.0)
                across[row] = summed
            strongest = broadcast(0.0)
            for row in range(BLOCK):
                summed = broadcast(0.0)
                for i in range(SPOT):
                    summed += across[row + i]
                strongest = maximum(strongest, maximum(summed, 0 - summed))
            out[y, x] = highest(strongest) / SPOT**2


def spot_contrast(grey: np.ndarray, mask: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Per block, the greatest |mean - background| of a 4 × 4 window whose second row and column lie in the block.

    grey, mask: uint8 (height, width). background: a grey level per block, covering the image.
    A pixel that does not count is taken to equal the background.
    """
    below, beside = (blocks * BLOCK - side for blocks, side in zip(background.shape, grey.shape, strict=True))
    if grey.shape != mask.shape or min(below, beside) < 0:
        raise ValueError(f"{background.shape} blocks do not cover {grey.shape} pixels with a mask of {mask.shape}")
    padded = [cv2.copyMakeBorder(a, 1, below + SPOT, 1, beside + SPOT, cv2.BORDER_CONSTANT) for a in (grey, mask)]
    out = np.empty(background.shape, np.float32)
    _strongest(*padded, np.ascontiguousarray(background, np.float32), out)
    return out
