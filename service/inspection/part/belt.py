"""Telling a part from the belt, which may be darker or lighter. The belt's colour is read from each scan's border."""

from collections.abc import Sequence

import cv2
import numpy as np

_SMALLEST_PART = 0.02  # of the scan
_SECOND_PART = 0.05  # of the first: anything smaller is dirt
_LEAST_CONTRAST = 8  # grey levels
_SURVEY_PX = 600


class NotWhole(Exception):
    """The scan does not hold exactly one whole part."""


def border(scan: np.ndarray) -> np.ndarray:
    """Pixels from all round the scan, as (n, channels)."""
    step = max(scan.shape[:2]) // 256 + 1
    ring = np.concatenate([scan[0, ::step], scan[-1, ::step], scan[::step, 0], scan[::step, -1]])
    return ring.reshape(len(ring), -1)


def like_belt(pixels: np.ndarray, belt: np.ndarray, contrast: float) -> np.ndarray:
    """255 where no channel differs from the belt's by more than `contrast`."""
    return cv2.inRange(pixels, np.ceil(belt - contrast).clip(0, 255), np.floor(belt + contrast).clip(0, 255))


def _shapes(scan: np.ndarray, belt: np.ndarray, contrast: float) -> Sequence[np.ndarray]:
    unlike = like_belt(scan, belt, contrast)
    cv2.bitwise_not(unlike, unlike)
    return cv2.findContours(unlike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def largest_dirt_px(scan: np.ndarray, contrast: float) -> int:
    """The extent of the largest shape on the belt that is clear of the scan's border and is not the part."""
    height, width = scan.shape[:2]
    boxes = map(cv2.boundingRect, _shapes(scan, np.median(border(scan), axis=0), contrast))
    extents = sorted(max(w, h) for x, y, w, h in boxes if min(x, y) > 0 and x + w < width and y + h < height)
    return extents[-2] if len(extents) > 1 else 0


def find_contour(scan: np.ndarray, belt: np.ndarray, contrast: float) -> np.ndarray:
    """The part's outermost pixels as (n, 2), in order."""
    height, width = scan.shape[:2]
    contours = _shapes(scan, belt, contrast)
    shortest = np.sqrt(_SECOND_PART * _SMALLEST_PART * height * width)
    blobs = [(cv2.contourArea(c), cv2.boundingRect(c), c) for c in contours if len(c) > shortest]
    blobs.sort(key=lambda blob: -blob[0])
    if not blobs or blobs[0][0] < _SMALLEST_PART * height * width:
        raise NotWhole("no part was found on the belt; if one is there, check the lamp and the recipe")
    area, (x, y, across, along), contour = blobs[0]
    if min(x, y) == 0 or x + across == width or y + along == height:
        raise NotWhole("the part runs off the edge of the scan")
    # What runs the whole length of the scan is a guide rail.
    if any(other > _SECOND_PART * area and box[3] < height for other, box, _ in blobs[1:]):
        raise NotWhole("the scan holds more than one part, or a part in pieces")
    return contour[:, 0]


def survey_contrast(scan: np.ndarray) -> float | None:
    """A `contrast` halfway between the belt and the part's least different ink; None if no part lies on a belt."""
    step = max(scan.shape[:2]) // _SURVEY_PX + 1
    ring = border(scan)
    belt = np.median(ring, axis=0)
    unrest = np.quantile(np.abs(ring - belt).max(1), 0.9)
    small = np.ascontiguousarray(scan[np.ix_(*(np.r_[0 : side - 1 : step, side - 1] for side in scan.shape[:2]))])
    difference = np.abs(small.reshape(*small.shape[:2], -1) - belt).max(2)
    # Just clear of the belt's own noise finds a part of many inks; Otsu's split copes with a dirty or uneven belt.
    otsu, _ = cv2.threshold(difference.astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    for first in max(2.5 * unrest, _LEAST_CONTRAST), max(otsu, 1.5 * unrest, _LEAST_CONTRAST):
        try:
            contour = find_contour(small, belt, first)
        except NotWhole:
            continue
        if cv2.contourArea(contour) > 0.9 * cv2.contourArea(cv2.convexHull(contour)):
            inside = np.zeros(difference.shape, np.uint8)
            cv2.fillPoly(inside, [contour], [1])
            faintest = np.quantile(difference[cv2.erode(inside, np.ones((9, 9), np.uint8)) > 0].tolist() or [0], 0.05)
            return float(max(faintest / 2, min(first, 0.8 * faintest), _LEAST_CONTRAST))
    return None
