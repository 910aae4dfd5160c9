"""A small upright picture of a part's face, from which its print is recognised and uneven shade is seen."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.cielab import lab_from_rgb
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part

CELLS = 64
_INSET = 0.015  # of each side of a part on a belt


@dataclass(frozen=True, slots=True)
class ColourMap:
    mean: np.ndarray  # (3,) CIELAB
    cells: np.ndarray  # (CELLS, CELLS, 3) float32: CIELAB less the mean


def colour_map(part: Part, encoding: str) -> ColourMap:
    rgb = cv2.resize(upright(part, 2 * CELLS).astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    rgb = cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB) if rgb.ndim == 2 else rgb
    mean = np.array(cv2.mean(rgb)[:3])
    lab = lab_from_rgb(mean + np.vstack([np.zeros(3), np.eye(3)]), encoding)
    slopes = (lab[1:] - lab[0]).T  # CIELAB is as good as linear over the shades of one tile
    return ColourMap(lab[0], cv2.transform(rgb, np.column_stack([slopes, -slopes @ mean])))


def upright(part: Part, side: int) -> np.ndarray:
    """The face as a square of so many pixels. Every pixel within it counts towards them."""
    height, width = part.pixels.shape[:2]
    step = np.maximum(np.array([width, height]) // side, 1)
    across, down = width // step[0], height // step[1]
    small = cv2.resize(part.pixels[: down * step[1], : across * step[0]], (across, down), interpolation=cv2.INTER_AREA)
    if part.outline is None:
        return cv2.resize(small, (side, side))
    inset = _INSET + 1.5 * step / (width, height)
    corners = (part.outline.from_shares(inset + UNIT_SQUARE * (1 - 2 * inset)) - part.origin + 0.5) / step - 0.5
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), (UNIT_SQUARE * (side - 1)).astype(np.float32))
    return cv2.warpPerspective(small, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
