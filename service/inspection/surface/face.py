"""A part's face as the surface check reads it: the logarithm of its light, carried on smoothly past its edge."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.fade import fade_out
from service.inspection.part.part import Part

Residue = Callable[[np.ndarray, np.ndarray], np.ndarray]

CELL = 16
LEVELS = 5  # of the pyramid; at the last, a cell is a pixel
LOG_UNIT = 8192
_LEAST_SIDE = 16 * CELL
_BLACK = 16  # grey levels added before the logarithm, so that the noise of dark pixels does not explode
_LOG = np.rint(LOG_UNIT * np.log1p(np.arange(256) / _BLACK)).astype(np.uint16)
_FILL_STEP = 8
_TAPER_PX = 15
MIDDLE = 2**15  # stands for no difference, in a plane that is a difference of logarithms


@dataclass(frozen=True, slots=True)
class Face:
    """Planes are uint16 and of whole cells. In logarithms, a change of light adds and does not multiply."""

    light: np.ndarray
    colours: list[np.ndarray]  # red and blue against green, at half the size; none for a grey recipe
    mask: np.ndarray  # uint8, nonzero where a pixel counts
    taper: np.ndarray  # uint8: 255 there, and falling smoothly past a part's edge, where a step would pass for a line


def to_log(pixels: np.ndarray) -> np.ndarray:
    return cv2.LUT(pixels, _LOG)


def face_of(part: Part, rim_px: int, in_colour: bool, residue: Residue | None) -> Face:
    """`residue` takes a fixed print out of the light."""
    mask = part.mask(rim_px)
    below, beside = (max(-side % CELL, _LEAST_SIDE - side) for side in mask.shape)

    def extended(plane: np.ndarray, mask: np.ndarray, shrunk: int = 1) -> np.ndarray:
        plane = _carried_on(plane, mask) if part.inside is not None else plane
        extra = (np.add(part.grey.shape, (below, beside)) // shrunk - mask.shape).tolist()
        return cv2.copyMakeBorder(plane, 0, extra[0], 0, extra[1], cv2.BORDER_REFLECT)

    light = to_log(part.grey)
    light = extended(residue(light, mask) if residue else light, mask)
    colours = []
    if in_colour:
        height, width = (side // 2 for side in mask.shape)
        half = cv2.resize(part.pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        red, green, blue = map(to_log, cv2.split(half) if half.ndim == 3 else [half] * 3)
        small = np.ascontiguousarray(mask[: 2 * height : 2, : 2 * width : 2])
        colours = [extended(plane + (MIDDLE - green), small, 2) for plane in (red, blue)]
    taper = mask = cv2.copyMakeBorder(mask, 0, below, 0, beside, cv2.BORDER_CONSTANT)
    if part.inside is not None:
        taper = cv2.max(mask, cv2.convertScaleAbs(cv2.blur(mask, (_TAPER_PX, _TAPER_PX)), alpha=2.2))
    return Face(light, colours, mask, taper)


def _carried_on(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The belt is replaced by the mean of the nearest of the part, so that the edge is no feature."""
    step, (height, width) = _FILL_STEP, mask.shape
    weight = (mask[step // 2 :: step, step // 2 :: step] > 0).astype(np.float32)
    pyramid = [cv2.merge([pixels[step // 2 :: step, step // 2 :: step] * weight, weight])]
    while max(pyramid[-1].shape[:2]) > 2:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    spread = pyramid.pop()
    while len(pyramid) > 1:  # each finer level prevails where it has any weight
        finer = pyramid.pop()
        spread = cv2.scaleAdd(cv2.resize(spread, finer.shape[1::-1]), 0.03, finer)
    mean = (spread[..., 0] / np.maximum(spread[..., 1], 1e-20)).astype(np.uint16)
    filled = cv2.copyTo(pixels, mask, cv2.resize(mean, (width, height)))
    fade_out(filled, mask)
    return filled
