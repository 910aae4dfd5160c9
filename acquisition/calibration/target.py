"""Scale and lens distortion, from a scan of a printed chessboard."""

from dataclasses import dataclass

import cv2
import numpy as np

from config.errors import InputError

_LEAST_WIDTH = 0.5  # of the sensor


@dataclass(frozen=True, slots=True)
class Scale:
    """The size of a pixel and the lens's distortion, and how closely the chessboard fitted them."""

    mm_per_px: tuple[float, float]
    lens: float
    misfit_px: float


def measure_target(scan: np.ndarray, square_mm: float, left: int, width: int) -> Scale:
    """The scan starts at the column `left` of a sensor of this width. The board may lie skewed."""
    grey = scan if scan.ndim == 2 else cv2.cvtColor(scan, cv2.COLOR_RGB2GRAY)
    flags = cv2.CALIB_CB_LARGER | cv2.CALIB_CB_EXHAUSTIVE
    found, corners, grid = cv2.findChessboardCornersSBWithMeta(np.ascontiguousarray(grey), (5, 5), flags)
    if not found:
        raise InputError("no chessboard of at least 6 × 6 squares was found; give it a white border, and lay it flat")
    x, y = corners.reshape(-1, 2).astype(float).T
    if np.ptp(x) < _LEAST_WIDTH * width:
        raise InputError("the chessboard covers less than half the width, which is too little to measure the lens")
    middle = (width - 1) / 2
    x += left - middle
    board = np.column_stack([np.indices(grid.shape[:2]).reshape(2, -1).T * square_mm, np.ones(len(x))])
    # A line-scan lens bends only the columns. Each axis of the scan is then a linear map of the board.
    terms = np.column_stack([board, -(x**3) / middle**2])
    across, along = np.linalg.lstsq(terms, x)[0], np.linalg.lstsq(board, y)[0]
    misfit = np.sqrt(np.mean((terms @ across - x) ** 2 + (board @ along - y) ** 2))
    return Scale((1 / float(np.hypot(*across[:2])), 1 / float(np.hypot(*along[:2]))), float(across[3]), float(misfit))
