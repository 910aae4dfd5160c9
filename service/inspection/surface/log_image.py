"""A part's face as the surface check reads it: the logarithm of its light, carried on smoothly past its edge."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.levelling import BLACK
from kernels.rim import fill_outside
from service.inspection.part.part import Part

CELL = 16
LEVELS = 5  # of the pyramid; at the last, a cell is a pixel
LOG_UNIT = 8192
_LEAST_SIDE = 16 * CELL
_LOG = np.rint(LOG_UNIT * np.log1p(np.arange(256) / BLACK)).astype(np.uint16)
_FILL_STEP = 8
_TAPER_PX = 15
MIDDLE = 2**15  # stands for no difference, in a plane that is a difference of logarithms


@dataclass(frozen=True, slots=True)
class LogImage:
    """A part's light and colours as logarithms.

    Planes are uint16 and of whole cells. In logarithms, a change of light adds and does not multiply.
    """

    light: np.ndarray
    colours: list[np.ndarray]  # red and blue against green, at half the size; none for a grey recipe
    cover: np.ndarray  # float32: the share of each cell that counts
    taper: np.ndarray  # uint8: 255 where a pixel counts, and falling past the edge, where a step would pass for a line


def to_log(pixels: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return cv2.LUT(pixels, _LOG, out)


def log_image_of(part: Part, rim_px: int, in_colour: bool) -> LogImage:
    mask = part.mask(rim_px)
    height, width = mask.shape
    shape = [max(side + -side % CELL, _LEAST_SIDE) for side in mask.shape]

    light = np.empty(shape, np.uint16)
    to_log(part.grey, light[:height, :width])
    _extend(light, mask, part)
    colours = _colours(part, mask, shape) if in_colour else []

    taper = mask = cv2.copyMakeBorder(mask, 0, shape[0] - height, 0, shape[1] - width, cv2.BORDER_CONSTANT)
    counted = mask[CELL // 4 :: CELL // 2, CELL // 4 :: CELL // 2].clip(0, 1) * np.float32(1)
    if part.inside is not None:
        taper = cv2.blur(mask, (_TAPER_PX, _TAPER_PX))
        cv2.max(mask, cv2.convertScaleAbs(taper, taper, alpha=2.2), taper)
    return LogImage(light, colours, cv2.resize(counted, None, fx=0.5, fy=0.5), taper)


def _colours(part: Part, mask: np.ndarray, shape: list[int]) -> list[np.ndarray]:
    down, across = (side // 2 for side in mask.shape)
    half = cv2.resize(part.pixels[: 2 * down, : 2 * across], (across, down), interpolation=cv2.INTER_AREA)
    small = cv2.resize(mask[: 2 * down, : 2 * across], (across, down), interpolation=cv2.INTER_NEAREST)
    red, green, blue = cv2.split(half) if half.ndim == 3 else [half] * 3
    against, colours = MIDDLE - to_log(green), list(np.empty((2, shape[0] // 2, shape[1] // 2), np.uint16))
    for plane, channel in zip(colours, (red, blue), strict=True):
        to_log(channel, plane[:down, :across])[:] += against
        _extend(plane, small, part)
    return colours


def _extend(plane: np.ndarray, mask: np.ndarray, part: Part) -> None:
    """Over the belt, so that the edge is no feature, and then by mirroring to whole cells."""
    height, width = mask.shape
    if part.inside is not None:
        fill_outside(plane, mask, _nearest_means(plane[:height, :width], mask))
    plane[:height, width:] = plane[:height, np.pad(np.arange(width), (0, plane.shape[1] - width), "symmetric")[width:]]
    plane[height:] = plane[np.pad(np.arange(height), (0, len(plane) - height), "symmetric")[height:]]


def _nearest_means(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A coarse picture that has everywhere the mean of the nearest of the part."""
    step = _FILL_STEP
    weight = (mask[step // 2 :: step, step // 2 :: step] > 0).astype(np.float32)
    pyramid = [cv2.merge([pixels[step // 2 :: step, step // 2 :: step] * weight, weight])]
    while max(pyramid[-1].shape[:2]) > 2:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    spread = pyramid.pop()
    while len(pyramid) > 1:  # each finer level prevails where it has any weight
        finer = pyramid.pop()
        spread = cv2.scaleAdd(cv2.resize(spread, finer.shape[1::-1]), 0.03, finer)
    return np.floor(spread[..., 0] / np.maximum(spread[..., 1], 1e-20))
