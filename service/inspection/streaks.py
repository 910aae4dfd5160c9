"""Defects that run down the columns of a scan. Whether they recur from part to part is for the hub to see."""

import numpy as np

from service.inspection.part.part import Part
from service.verdict import Defect, Streak

_LEAST_LENGTH = 0.4  # of the part
_CLEAR_OF_PART_PX = 4


def find_streaks(scan: np.ndarray, part: Part, defects: list[Defect]) -> tuple[Streak, ...]:
    """A streak may have been found in pieces. A band of shade may be the same streak, less sharply seen."""
    lengths = np.zeros((2, scan.shape[1]))  # of lines, and of the rest
    for defect in defects:
        x, _, width, height = defect.box
        if defect.kind != "size" and height > 3 * width:
            lengths[int(defect.kind != "line"), x : x + width] += height
    least = _LEAST_LENGTH * len(part.pixels)
    columns = np.flatnonzero((lengths[0] if lengths[0].max() >= least else lengths.sum(0)) >= least)
    runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1) if len(columns) else []
    return tuple(Streak(int(run[0]), int(run[-1]), _on_the_belt(scan, part, run[0], run[-1] + 1)) for run in runs)


def _on_the_belt(scan: np.ndarray, part: Part, left: int, right: int) -> bool:
    """Whether these columns also stand out before and after the part."""
    if part.outline is None:
        return False
    part_rows, reach = part.outline.points_px[:, 1], right - left + 16
    start = max(left - reach, 0)
    rows = np.r_[: max(part_rows.min() - _CLEAR_OF_PART_PX, 0), part_rows.max() + _CLEAR_OF_PART_PX : len(scan)]
    if len(rows) < 8:
        return False
    profile = scan[rows, start : right + reach].reshape(len(rows), -1, *scan.shape[2:] or (1,)).mean((0, 2))
    own = np.zeros(len(profile), bool)
    own[left - start : right - start] = True
    level = np.median(profile[~own])
    return bool(np.abs(profile[own] - level).max() > max(6 * np.median(np.abs(profile[~own] - level)), 0.05 * level, 1))
