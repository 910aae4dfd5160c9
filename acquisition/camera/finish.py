"""What is done to a whole scan: demosaicing, bringing a trilinear sensor's colours together, and the lens."""

import cv2
import numpy as np

_DEMOSAIC = {
    "RG": cv2.COLOR_BayerRGGB2RGB,
    "GR": cv2.COLOR_BayerGRBG2RGB,
    "GB": cv2.COLOR_BayerGBRG2RGB,
    "BG": cv2.COLOR_BayerBGGR2RGB,
}


def demosaic(mosaic: np.ndarray, pattern: str, first_row: int) -> np.ndarray:
    return cv2.demosaicing(mosaic[first_row % 2 :], _DEMOSAIC[pattern])


def align_colours(rgb: np.ndarray, offset_rows: float) -> np.ndarray:
    """Red saw each point so many rows before green, and blue as many after. The ends, which not all saw, are cut."""
    reach = int(np.ceil(abs(offset_rows)))
    if len(rgb) <= 2 * reach:
        return rgb
    planes = []
    for plane, later in zip(cv2.split(rgb), (-offset_rows, 0, offset_rows), strict=True):
        start, share = divmod(reach + later, 1)
        rows = [plane[top : top + len(rgb) - 2 * reach] for top in (int(start), int(start) + bool(share))]
        planes.append(cv2.addWeighted(rows[0], 1 - share, rows[1], share, 0) if share else rows[0])
    return cv2.merge(planes)


def column_runs(sources: np.ndarray) -> list[slice]:
    """A map of columns as the runs that move together. Copying them keeps the grain, which interpolation would blur."""
    return [slice(run[0], run[-1] + 1) for run in np.split(sources, np.flatnonzero(np.diff(sources) != 1) + 1)]


def take_columns(pixels: np.ndarray, runs: list[slice]) -> np.ndarray:
    return pixels[:, runs[0]] if len(runs) == 1 else np.concatenate([pixels[:, run] for run in runs], axis=1)
