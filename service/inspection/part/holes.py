"""Nail holes: found where the belt shows through, matched with the taught ones, and filled."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.part.ground import Ground
from service.inspection.part.outline import Outline
from service.verdict import Box

# A table of holes is (n, 3): across and along as shares of the part, then the diameter in the outline's unit.
_SAME_PLACE = 0.04  # of the part's width or length
_SMALLEST_PX = 5
_FILL_MARGIN_PX = 4
_LEAST_GROUND = 0.06  # of the scan's width: a narrower strip, such as a rail, is under no hole
_LEAST_CONTRAST = 12  # grey levels


@dataclass(frozen=True, slots=True)
class Holes:
    """The nail holes that were found in a part, matched with those that were taught."""

    found: np.ndarray
    boxes: list[Box]  # of the found ones, in the scan
    wanted: np.ndarray  # the taught ones, turned as the part lies
    match: np.ndarray  # for each wanted hole, which found one it is, or -1


def find_holes(
    pixels: np.ndarray,
    mask: np.ndarray,
    origin: tuple[int, int],
    outline: Outline,
    ground: Ground,
    paint: np.ndarray,
    taught: np.ndarray,
) -> Holes:
    """`pixels` and `mask` are the part's, and `paint` is its usual colour."""
    contrasts = np.abs(ground.columns[:, ::8] - paint).max(2)
    within = max(float(np.quantile(contrasts, _LEAST_GROUND)) / 2, _LEAST_CONTRAST)
    paint = paint[: pixels[0, 0].size]
    open_px = cv2.inRange(pixels, np.ceil(paint - within).clip(0, 255), np.floor(paint + within).clip(0, 255))
    cv2.subtract(mask, open_px, open_px)
    left, top, across, along = cv2.boundingRect(open_px)
    near = open_px[max(top - 2, 0) : top + along + 2, max(left - 2, 0) : left + across + 2]
    solid = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    corner = origin[0] + max(left - 2, 0), origin[1] + max(top - 2, 0)
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=corner)
    centres, diameters, boxes = [], [], []
    for contour in contours:
        area = cv2.contourArea(contour) + len(contour) / 2 + 1  # Pick's theorem, for the count of pixels
        if area >= np.pi / 4 * _SMALLEST_PX**2 and _shows_ground(pixels, origin, contour, ground, paint):
            centres.append(cv2.mean(contour.reshape(-1, 1, 2))[:2])
            diameters.append(np.sqrt(4 / np.pi * area * outline.scale.prod()))
            x, y, width, height = cv2.boundingRect(contour)
            boxes.append((x, y, width, height))
    found = np.column_stack([outline.to_shares(np.reshape(centres, (-1, 2))), diameters])
    return Holes(found, boxes, *_best_match(found, taught)[:2])


def _shows_ground(
    pixels: np.ndarray, origin: tuple[int, int], contour: np.ndarray, ground: Ground, paint: np.ndarray
) -> bool:
    """Whether a fair part of a patch is nearer to the ground under it than to the paint."""
    x, y, width, height = cv2.boundingRect(contour)
    patch = pixels[y - origin[1] :, x - origin[0] :][:height, :width].reshape(height, width, -1)
    from_ground = np.abs(patch - ground.at(*np.ogrid[y : y + height, x : x + width][::-1])).max(3).min(0)
    return bool(np.count_nonzero(from_ground < np.abs(patch - paint).max(2)) > cv2.contourArea(contour) / 3)


def _turned(holes: np.ndarray, quarters: int) -> np.ndarray:
    for _ in range(quarters % 4):
        holes = holes[:, [1, 0, 2]] * [-1, 1, 1] + [1, 0, 0]
    return holes


def _best_match(found: np.ndarray, taught: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The taught holes in their best turn, which found hole each is, and that turn. A slate may lie any way round."""
    options = []
    for quarters in 0, 2, 1, 3:
        wanted = _turned(taught, quarters)
        distance = np.abs(wanted[:, None, :2] - found[None, :, :2]).max(2)
        match, misfit = np.full(len(wanted), -1), np.full(len(wanted), _SAME_PLACE)
        for hole, row in enumerate(distance):
            if row.min(initial=np.inf) < _SAME_PLACE:
                match[hole], misfit[hole] = row.argmin(), row.min()
                distance[:, match[hole]] = np.inf
        options.append((misfit.sum(), wanted, match, quarters))
    return min(options, key=lambda option: option[0])[1:]


def usual_holes(tables: list[np.ndarray]) -> np.ndarray:
    """The holes that most of the parts have."""
    count, _ = Counter(map(len, tables)).most_common(1)[0]
    guess = next(table for table in tables if len(table) == count)
    sightings: list[list[np.ndarray]] = [[] for _ in guess]
    for table in tables:
        _, match, quarters = _best_match(table, guess)
        for hole in np.flatnonzero(match >= 0):
            sightings[hole].append(_turned(table, -quarters)[match[hole]])
    return np.reshape([np.median(seen, axis=0) for seen in sightings if 2 * len(seen) > len(tables)], (-1, 3))


def fill_holes(pixels: np.ndarray, origin: tuple[int, int], holes: Holes) -> np.ndarray:
    """A copy in which each expected hole is covered by the paint beside it, from towards the part's middle."""
    pixels = pixels.copy()
    size = np.array(pixels.shape[1::-1])
    for index in holes.match[holes.match >= 0]:
        box = np.array(holes.boxes[index])
        corner, extent = box[:2] - origin, box[2:]
        start, stop = np.maximum(corner - _FILL_MARGIN_PX, 0), np.minimum(corner + extent + _FILL_MARGIN_PX, size)
        rows, columns = np.ogrid[start[1] : stop[1], start[0] : stop[0]]
        (x, y), (a, b) = corner + (extent - 1) / 2, extent / 2 + _FILL_MARGIN_PX
        rows, columns = np.add(np.nonzero(((columns - x) / a) ** 2 + ((rows - y) / b) ** 2 <= 1), start[::-1, None])
        shift = np.where(corner < size / 2, 1, -1) * (stop - start)
        pixels[rows, columns] = pixels[(rows + shift[1]) % size[1], (columns + shift[0]) % size[0]]
    return pixels
