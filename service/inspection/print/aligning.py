"""Laying one picture over another to a fraction of a pixel, by the shifts of small patches."""

from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.print.pattern import Pattern, from_cells
from service.inspection.print.warp import Matches, Warp, mapped

_PATCH = 10  # samples each way
_PATCHES = 120  # about so many, spread over the part
_LEAST_LIKENESS = 0.45  # of two patches, for their shift to count
_SUREST = 0.06  # samples: the least spread that a shift is credited with
_ROUNDS = 2  # at each scale
_FINER = 4  # times, from one scale to the next, at most


@dataclass(frozen=True, slots=True)
class Picture:
    """uint8, with the value to compare in channel `channel`, and a last channel that is at least `known` if it counts."""

    pixels: np.ndarray
    channel: int
    known: int


def landmarks(pattern: Pattern, cell_px: int) -> np.ndarray:
    """In pixels: where each block of the pattern is strongest."""
    clear = cv2.erode(pattern.cells[..., 1], np.ones((3, 3), np.uint8), borderValue=(0,)) == 255
    strength = cv2.blur(np.square(pattern.values), (3, 3)) * clear
    side = max(round(np.sqrt(strength.size / _PATCHES)), 1)
    strength = np.pad(strength, [(0, -length % side) for length in strength.shape])
    blocks = strength.reshape(-1, side, strength.shape[1] // side, side).transpose(0, 2, 1, 3)
    blocks = blocks.reshape(*blocks.shape[:2], -1)
    rows, columns = np.nonzero(blocks.max(2))
    y, x = np.divmod(blocks.argmax(2)[rows, columns], side)
    return mapped(from_cells(cell_px), np.column_stack([columns * side + x, rows * side + y]))


def align_patterns(own: Pattern, other: Pattern, points: np.ndarray, start: Warp, cell_px: int) -> Warp:
    """`start` is right to within a cell or so. It and the points are in pixels."""
    to_px, warp = from_cells(cell_px), start
    to_cells = cv2.invertAffineTransform(to_px)
    middles = np.rint(mapped(to_cells, points))
    seen, points = _patches(own.cells[..., 0], middles, np.eye(2), 1).astype(np.float32), mapped(to_px, middles)
    for _ in range(_ROUNDS):
        there = mapped(to_cells, warp(points))
        if found := _shifts(seen, Picture(other.cells, 0, 128), there, warp.slopes, 1):
            matched, targets, sureness = found
            warp = Matches(points[matched], mapped(to_px, targets), sureness / cell_px**2).fitted(start, warp)
    return warp


def align_pixels(
    grey: np.ndarray, other: Picture, points: np.ndarray, start: Warp, warp: Warp, cell_px: int
) -> tuple[Warp, Matches | None]:
    """From a `warp` that `align_patterns` gave. The result stays near `start` where nothing can be matched."""
    points, matches, step = np.floor(points) + 0.5, None, cell_px
    while step > 1:
        step = 1 if step <= 3 * _FINER else step // _FINER
        seen = _shrunk(_patches(grey, points, np.eye(2), step), step).astype(np.float32)
        for _ in range(_ROUNDS):
            if found := _shifts(seen, other, warp(points), warp.slopes, step):
                matches = Matches(points[found[0]], *found[1:])
                warp = matches.fitted(start, warp)
    return warp, matches


def _patches(pixels: np.ndarray, middles: np.ndarray, slopes: np.ndarray, step: int) -> np.ndarray:
    """Side by side, each with a border of one sample."""
    side = (_PATCH + 2) * step
    offsets = np.arange(side, dtype=np.float32) - (side - 1) / 2
    maps = [
        (middle.astype(np.float32)[:, None] + a * offsets).ravel() + b * offsets[:, None]
        for middle, (a, b) in zip(middles.T, slopes.tolist(), strict=True)
    ]
    return cv2.remap(pixels, maps[0], maps[1], cv2.INTER_LINEAR)


def _shrunk(patches: np.ndarray, step: int) -> np.ndarray:
    return patches if step == 1 else cv2.resize(patches, None, None, 1 / step, 1 / step, cv2.INTER_AREA)


def _shifts(
    seen: np.ndarray, other: Picture, there: np.ndarray, slopes: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Which patches match, where their middles lie in the other picture, and how sure that is: Lucas and Kanade."""
    sampled = _shrunk(_patches(other.pixels, there, slopes, step), step)
    wanted = sampled[..., other.channel].astype(np.float32)
    slope_x, slope_y = (cv2.Sobel(wanted, cv2.CV_32F, 1 - axis, axis, scale=1 / 8) for axis in (0, 1))
    planes = np.array([slope_x, slope_y, wanted, seen]).reshape(4, _PATCH + 2, -1, _PATCH + 2)[:, 1:-1, :, 1:-1]
    planes = planes.transpose(2, 0, 1, 3).reshape(len(there), 4, -1)
    planes -= planes.mean(2, keepdims=True)
    sums = (planes @ planes.transpose(0, 2, 1)).astype(float)
    likeness = sums[:, 2, 3] / np.sqrt(sums[:, 2, 2] * sums[:, 3, 3] + 1e-3)
    is_known = sampled[..., -1].min(0).reshape(len(there), -1).min(1) >= other.known
    if not (matched := is_known & (likeness > _LEAST_LIKENESS)).any():
        return None
    sums, likeness = sums[matched], likeness[matched]
    gain = np.sqrt(sums[:, 2, 2] / sums[:, 3, 3])
    noise = (2 * (1 - likeness) * sums[:, 2, 2] / _PATCH**2 + 0.1)[:, None, None]
    sureness = sums[:, :2, :2] / noise + 0.05 * np.eye(2)
    pull = (gain[:, None] * sums[:, :2, 3] - sums[:, :2, 2])[..., None] / noise
    spread = np.linalg.inv(sureness)
    shifts, to_other = (spread @ pull)[..., 0].clip(-1.5, 1.5), slopes * step
    spread = to_other @ (spread + _SUREST**2 * np.eye(2)) @ to_other.T
    return matched, there[matched] + shifts @ to_other.T, np.linalg.inv(spread)
