"""Laying one picture over another to a fraction of a pixel, by the shifts of small patches."""

import cv2
import numpy as np

from kernels.patches import sample, shifts
from service.inspection.part.printed import TRUSTED
from service.inspection.print.pattern import Pattern, from_cells
from service.inspection.print.warp import Matches, Warp, mapped

_BLOCKS = 90  # of a part, about, each with a landmark
_MORE = 130  # landmarks, where the print is sharpest
_CELL_PATCH, _PIXEL_PATCH = 10, 16  # samples each way, with a border of one
_CELL_SUREST, _PIXEL_SUREST = 0.1, 0.03  # samples: the least spread that a shift is credited with
_CELL_ROUNDS, _PIXEL_ROUNDS = 2, 3
_SETTLED = 0.25  # samples: after a round that moves no point further, the next would move them by a tenth of that
_FINER = 4  # times, from one scale to the next
_SQUARE = np.eye(2)


def landmarks(halves: np.ndarray, pattern: Pattern, cell_px: int) -> np.ndarray:
    """In pixels: the sharpest cell of each block, and of the sharpest quarters of blocks. `halves` is grey."""
    rows, columns = pattern.cells.shape[:2]
    edges = cv2.absdiff(halves, cv2.blur(halves, (3, 3)))[: 2 * rows, : 2 * columns]
    clear = cv2.erode(pattern.cells[..., 1], np.ones((3, 3), np.uint8), borderValue=(0,))
    sharpness = cv2.blur(cv2.resize(edges, (columns, rows)), (2, 2)) * (clear == 255)
    side = max(round(np.sqrt(rows * columns / _BLOCKS) / 2), 1)
    sharpness = cv2.copyMakeBorder(sharpness, 0, -rows % (2 * side), 0, -columns % (2 * side), cv2.BORDER_CONSTANT)
    quarters = sharpness.reshape(-1, side, sharpness.shape[1] // side, side).transpose(0, 2, 1, 3)
    quarters = quarters.reshape(*quarters.shape[:2], -1)
    best = quarters.max(2)
    leads = best == best.reshape(-1, 2, best.shape[1] // 2, 2).max((1, 3)).repeat(2, 0).repeat(2, 1)
    least = np.sort(best[~leads])[-_MORE:].min(initial=np.inf)
    down, across = np.nonzero((best > 0) & (leads | (best >= least)))
    y, x = np.divmod(quarters[down, across].argmax(1), side)
    return mapped(from_cells(cell_px), np.column_stack([across * side + x, down * side + y]))


def align_patterns(own: Pattern, other: Pattern, points: np.ndarray, start: Warp, cell_px: int) -> Warp:
    """`start` is right to within a cell or so. It and the points are in pixels."""
    points, warp, first = points[::2], start, (cell_px - 1) / 2
    seen, terms = sample(own.cells, 0, (points - first) / cell_px, _SQUARE, _CELL_PATCH, 1), start.terms(points)
    for _ in range(_CELL_ROUNDS):
        there, slopes = terms @ warp.weights, warp.slopes
        wanted = sample(other.cells, 0, (there - first) / cell_px, slopes, _CELL_PATCH, 1)
        moves, sureness = shifts(seen, wanted, slopes * cell_px, _CELL_SUREST)
        warp = Matches(points, there + moves, sureness).fitted(start, terms, there)
    return warp


def align_pixels(
    grey: np.ndarray, other: np.ndarray, points: np.ndarray, start: Warp, warp: Warp, cell_px: int
) -> tuple[Warp, Matches]:
    """From a `warp` that `align_patterns` gave. The result stays near `start` where nothing can be matched.

    `other` is RGBA or grey, with a last channel that is at least TRUSTED where it counts.
    """
    terms, step, own = start.terms(points), cell_px, np.ascontiguousarray(grey)[..., None]
    while True:
        step = 1 if step <= 3 * _FINER else step // _FINER
        side = _PIXEL_PATCH if step == 1 else _CELL_PATCH
        seen = sample(own, 0, points, _SQUARE, side, step)
        for _ in range(_PIXEL_ROUNDS):
            there, slopes = terms @ warp.weights, warp.slopes
            moves, sureness = shifts(
                seen, sample(other, TRUSTED, there, slopes, side, step), slopes * step, _PIXEL_SUREST
            )
            warp = (matches := Matches(points, there + moves, sureness)).fitted(start, terms, there)
            if np.abs(terms @ warp.weights - there).max() < _SETTLED * step:
                break
        if step == 1:
            return warp, matches
