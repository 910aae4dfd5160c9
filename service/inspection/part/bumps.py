"""What sticks out of a side: the face runs on across it, over what should be ground."""

from collections.abc import Callable

import cv2
import numpy as np

from kernels.chips import KNOWN
from service.inspection.part.ground import Ground
from service.inspection.part.palette import Palette, tones_of

DUST_PX = 15  # along the outline: anything narrower that sticks out is dust

_EVERY = 3  # rays, of which one is looked at
_OUTSIDE_PX, _HIGHEST_PX = 2.5, 200
_LEAST_CONTRAST, _SHADOW, _BLUR = 8, 0.35, 0.25  # grey levels; shares of the ground's light, and of the side's step
_SAME_FACE = 5  # grey levels across its base
_CLEAR = 40  # grey levels from the ground, which a film of dirt does not reach


def find_bumps(
    scan: np.ndarray, rays: np.ndarray, ground: Ground, palette: Palette, is_dirt: Callable[[np.ndarray, float], bool]
) -> np.ndarray:
    """The height on each ray, in pixels. `is_dirt` is asked about a place and a radius.

    On a dirty conveyor there are none, since a drip of glaze looks the same.
    """
    heights = np.zeros(len(rays))
    covered = _contrasts(scan, rays[::_EVERY], np.array([_OUTSIDE_PX]), ground).T > 0
    if not covered.any():
        return heights
    covered = cv2.morphologyEx(covered.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))[0]
    for first, stop in (np.flatnonzero(np.diff(covered, prepend=0, append=0)).reshape(-1, 2) * _EVERY).tolist():
        own = rays[first:stop]
        if len(own) < DUST_PX:
            continue
        x, y = _pixels(scan, own, _OUTSIDE_PX * np.array([1, -1]))
        outside, inside = np.broadcast_to(scan[y, x], (len(own), 2, 3)).astype(int).swapaxes(0, 1)
        runs_on = np.median(np.abs(outside - inside).max(1)) <= _SAME_FACE
        has_its_colours = np.median(palette.distances[0][*tones_of(outside).astype(int).T]) <= KNOWN
        if not (runs_on or has_its_colours) or is_dirt(own[len(own) // 2, :2], 2 * len(own)):
            continue
        contrasts = _contrasts(scan, own, np.arange(min(2 * len(own), _HIGHEST_PX)) + 0.5, ground)
        if runs_on or np.median(contrasts[:, int(_OUTSIDE_PX)]) > _CLEAR:
            heights[first:stop] = np.cumsum(np.where(contrasts > 0, 1, -1), axis=1).argmax(1) + 1
    return heights


def _pixels(scan: np.ndarray, rays: np.ndarray, outwards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y = ((rays[:, axis, None] + outwards * rays[:, 2 + axis, None] + 0.5).astype(int) for axis in (0, 1))
    return x.clip(0, scan.shape[1] - 1), y.clip(0, len(scan) - 1)


def _contrasts(scan: np.ndarray, rays: np.ndarray, outwards: np.ndarray, ground: Ground) -> np.ndarray:
    """(rays, outwards): how far each pixel is from the ground, or 0 if a shadow or the lens may have done that.

    One guess at the ground may have been read on the bump itself, so the further counts.
    """
    x, y = _pixels(scan, rays, np.r_[-_OUTSIDE_PX, outwards])
    guesses, mean = ground.at(x, y), np.full(3, 1 / 3, np.float32)
    apart = (np.abs(guesses - scan[y, x]) @ mean).max(0)
    least = np.maximum(_LEAST_CONTRAST + _SHADOW * (guesses[:, :, 1:] @ mean).min(0), _BLUR * apart[:, :1])
    return apart[:, 1:] * (apart[:, 1:] > least)
