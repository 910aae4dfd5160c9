"""A small upright picture of a part's face, from which its print is recognised and uneven shade is seen."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.cielab import lab_from_rgb
from service.inspection.part.part import UPRIGHT_PX, Part

CELLS = UPRIGHT_PX // 2


@dataclass(frozen=True, slots=True)
class ColourMap:
    """A part's colour in a grid of cells, upright."""

    mean: np.ndarray  # (3,) CIELAB
    cells: np.ndarray  # (CELLS, CELLS, 3) float32: CIELAB less the mean


def colour_map(part: Part) -> ColourMap:
    rgb = cv2.resize(part.upright.astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    rgb = cv2.cvtColor(rgb, cv2.COLOR_GRAY2RGB) if rgb.ndim == 2 else rgb
    mean = np.array(cv2.mean(rgb)[:3])
    slopes = lab_slopes(mean, part.encoding)
    return ColourMap(lab_from_rgb(mean, part.encoding), cv2.transform(rgb, np.column_stack([slopes, -slopes @ mean])))


def lab_slopes(rgb: np.ndarray, encoding: str) -> np.ndarray:
    """(3, 3): from a change of this colour to its change in CIELAB, which is as good as linear over one tile."""
    return (lab_from_rgb(rgb + np.eye(3), encoding) - lab_from_rgb(rgb, encoding)).T
