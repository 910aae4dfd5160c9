"""Finding how large a tile is in a design file, which may have any resolution."""

from collections.abc import Sequence

import cv2
import numpy as np

from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part
from service.inspection.print.pattern import Pattern
from service.inspection.print.placing import Pose
from service.inspection.print.warp import affine_between, mapped

THUMBNAIL_PIXELS = 12_000_000  # of all the files together

_CELLS = 36  # along a side of a square tile
_STEP = 1.03  # from one scale to the next
_MOST_TILES = 2500  # that the files together may hold
_LEAST_FILE_PX = 40  # along a tile's side
_CLEAR, _LEAST = 0.68, 0.5  # the likeness of a tile to a file at which the search ends, and below which it fails


def find_scale(
    parts: Sequence[tuple[Part, Pose]], tile_px: np.ndarray, thumbnails: dict[int, tuple[np.ndarray, float]]
) -> tuple[int, float] | None:
    """A file that holds one of these parts, and the pixels of a scan to one of that file's.

    Each grey thumbnail comes with the file's pixels to one of its own.
    """
    halves, tiles = _halves(tile_px), [_upright(part, pose) for part, pose in parts]
    sizes = np.array([np.multiply(grey.shape, step) for grey, step in thumbnails.values()])
    side = 1.04 * (np.sort(sizes) / np.sort(tile_px)).min(1).max() * np.sqrt(tile_px.prod())  # of a tile, in the files
    best, found = _LEAST, None
    while side > max(np.sqrt(sizes.prod(1).sum() / _MOST_TILES), _LEAST_FILE_PX):
        here = 0.0
        for number, (grey, step) in thumbnails.items():
            zoom = np.sqrt(halves.prod()) * step / side
            if (np.sort(grey.shape) * zoom >= 0.95 * np.sort(halves)).all():
                likeness = _best_likeness(_shrunk(grey, zoom), tiles)
                here = max(here, likeness)
                if likeness > best:
                    best, found = likeness, (number, float(np.sqrt(tile_px.prod()) / side))
        if here < best and best > _CLEAR:
            break
        side /= _STEP
    return found


def _halves(tile_px: np.ndarray) -> np.ndarray:
    return np.maximum(np.rint(_CELLS * tile_px / np.sqrt(tile_px.prod())), 6).astype(int) * 2


def _upright(part: Part, pose: Pose) -> np.ndarray:
    """Its pattern, without the rim."""
    fine = 4 * (size := _halves(pose.size))
    to_part = affine_between(
        UNIT_SQUARE * fine - 0.5, mapped(cv2.invertAffineTransform(pose.affine), UNIT_SQUARE * pose.size - 0.5)
    )
    blur = max(0.5 * np.sqrt(abs(np.linalg.det(to_part[:, :2]))), 0.3)
    both = cv2.GaussianBlur(cv2.merge([part.grey, part.flat_face]), (0, 0), blur)
    both = cv2.warpAffine(both, to_part, tuple(fine.tolist()), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    grey, face = cv2.split(cv2.resize(both.astype(np.float32), tuple(size.tolist()), interpolation=cv2.INTER_AREA))
    return Pattern.of(grey, face > 254).values[1:-1, 1:-1]


def halved(picture: np.ndarray, zoom: float) -> tuple[np.ndarray, float]:
    """The first steps of a zoom, by halves, for which OpenCV has a fast path; and the zoom that is left."""
    while zoom < 0.25:
        picture, zoom = cv2.resize(picture, None, None, 0.5, 0.5, cv2.INTER_AREA), 2 * zoom
    return picture, zoom


def _shrunk(grey: np.ndarray, zoom: float) -> np.ndarray:
    grey, zoom = halved(grey, zoom)
    return cv2.resize(grey.astype(np.float32), None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _best_likeness(halves: np.ndarray, tiles: list[np.ndarray]) -> float:
    values = np.pad(Pattern.of(halves, np.ones(halves.shape, bool)).values, 1)
    values[::2, ::2] += 0.02  # so that a blank stretch has a likeness of 0, and none of 0 / 0
    turned = (np.ascontiguousarray(np.rot90(tile, turns)) for tile in tiles for turns in range(4))
    fitting = (tile for tile in turned if np.less_equal(tile.shape, values.shape).all())
    return max((float(cv2.matchTemplate(values, tile, cv2.TM_CCORR_NORMED).max()) for tile in fitting), default=0)
