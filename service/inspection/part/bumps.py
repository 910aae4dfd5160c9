"""What sticks out of a side: the face runs on across it, over what should be ground."""

from collections.abc import Callable

import cv2
import numpy as np

from kernels.chips import KNOWN, cover
from service.inspection.part.ground import Ground
from service.inspection.part.palette import Palette, tones_of

DUST_PX = 15  # along the outline: anything narrower that sticks out is dust

_EVERY = 3  # rays, of which one is looked at
_OUTSIDE_PX, _HIGHEST_PX = 2.5, 200
_SAME_FACE = 5  # grey levels across its base
_FAINTEST, _CLEAR = 12, 40  # grey levels from the ground; a film of dirt does not reach the second
_SHARP = 0.6  # of its contrast, that is lost within _OUTSIDE_PX of its top. A film of dirt fades
_WIDEST_DRIP_MM = 20


def find_bumps(
    scan: np.ndarray,
    rays: np.ndarray,
    ground: Ground,
    palette: Palette,
    px_per_mm: float,
    is_dirt: Callable[[np.ndarray, float], bool],
) -> np.ndarray:
    """The height on each ray, in pixels. `is_dirt` is asked about a place and a radius.

    On a dirty conveyor there are no small ones, since a drip of glaze looks the same.
    """
    heights, readings = np.zeros(len(rays)), (ground.columns, ground.rows)
    covered = cover(scan, rays[::_EVERY].copy(), readings, _OUTSIDE_PX, 1).T > 0
    if np.count_nonzero(covered) < DUST_PX // _EVERY - 1:
        return heights
    covered = cv2.morphologyEx(covered.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))[0]
    for first, stop in (np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2) * _EVERY).tolist():
        own = rays[first:stop]
        if len(own) < DUST_PX or (tops := _tops(scan, own, ground, palette)) is None:
            continue
        if len(own) > _WIDEST_DRIP_MM * px_per_mm or not is_dirt(own[len(own) // 2, :2], 2 * len(own)):
            heights[first:stop] = tops
    return heights


def _tops(scan: np.ndarray, rays: np.ndarray, ground: Ground, palette: Palette) -> np.ndarray | None:
    """The height on each of these rays, if what covers the ground there is a piece of the face."""
    inside, outside = _colours_across(scan, rays, 0)
    step = np.median(np.abs(outside - inside).max(1))
    runs_on = step <= _SAME_FACE
    if not runs_on and np.median(palette.distances[0][*tones_of(outside).astype(int).T]) > KNOWN:
        return None

    # The ground may have been read on dirt, or on the bump itself. Read beyond it, both guesses must differ from it.
    places = np.vstack([rays[:, :2] + _ends_of_cover(scan, rays, ground)[:, None] * rays[:, 2:4], *ground.box])
    again = Ground.outside(scan, places.min(0) - 2 * _OUTSIDE_PX, places.max(0) + 2 * _OUTSIDE_PX)
    contrast = np.median(np.abs(again.at(*_pixels(scan, rays, _OUTSIDE_PX)) - outside).mean(2), axis=1).min()
    if contrast < (_FAINTEST if runs_on else max(_CLEAR, step / _SHARP)):
        return None
    tops = _ends_of_cover(scan, rays, again)
    below, above = _colours_across(scan, rays, tops)
    is_closed = np.median(np.abs(above - below).mean(1)) > _SHARP * contrast
    return tops if is_closed or (runs_on and contrast > 2 * _CLEAR) else None


def _ends_of_cover(scan: np.ndarray, rays: np.ndarray, ground: Ground) -> np.ndarray:
    contrasts = cover(scan, rays, (ground.columns, ground.rows), 0.5, min(2 * len(rays), _HIGHEST_PX))
    return np.cumsum(np.where(contrasts > 0, 1, -1), axis=1).argmax(1) + 1


def _pixels(scan: np.ndarray, rays: np.ndarray, outwards: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    x, y = ((rays[:, axis] + outwards * rays[:, 2 + axis] + 0.5).astype(int) for axis in (0, 1))
    return x.clip(0, scan.shape[1] - 1), y.clip(0, len(scan) - 1)


def _colours_across(scan: np.ndarray, rays: np.ndarray, heights: np.ndarray | int) -> np.ndarray:
    """(2, rays, 3): just inside and just outside these heights."""
    x, y = _pixels(scan, rays, heights + _OUTSIDE_PX * np.array([[-1], [1]]))
    return np.broadcast_to(scan[y, x], (2, len(rays), 3)).astype(int)
