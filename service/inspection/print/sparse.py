"""Placing a tile that has only a speck or the end of a vein. It gives too few votes, so it is searched for."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from service.inspection.limits import robust_spread
from service.inspection.print.index import Lead
from service.inspection.print.pattern import Pattern
from service.inspection.print.placing import Look, Pose

_NOISE_SPREADS, _LEAST_NOISE = 2.5, 0.45  # of a pattern's values, which are left out as noise
_NOISIEST = 0.6  # the spread of the values of a tile that is sparse
_MOST_MARKED = 0.08  # of the cells of a tile that is sparse
_MARGIN_CELLS = 4  # by which a tile may overhang its sheet


def sparse_lead(look: Look, sheets: Sequence[Pattern]) -> tuple[Pose, Lead, float] | None:
    """The cut whose marks are most like the tile's, and that likeness. None if the tile is not sparse, or has none."""
    upright = look.poses[0].pattern
    if not upright.known.any() or (spread := float(robust_spread(upright.values[upright.known]))) > _NOISIEST:
        return None
    noise = max(_NOISE_SPREADS * spread, _LEAST_NOISE)
    marks = [_marks(pose.pattern, noise) for pose in look.poses]
    if not 0 < np.count_nonzero(marks[0]) < _MOST_MARKED * marks[0].size:
        return None
    best, found = 0.0, None
    for number, corner, window in _quiet_windows(sheets, noise, [each.shape for each in marks]):
        for pose, own in zip(look.poses, marks, strict=True):
            if np.less_equal(own.shape, window.shape).all():
                likeness, offset = _best_match(window, own, pose.pattern.known)
                if likeness > best:
                    best, found = likeness, (pose, Lead(0, number, corner + offset), likeness)
    return found


def _marks(pattern: Pattern, noise: float) -> np.ndarray:
    values = pattern.values
    return values - values.clip(-noise, noise)


def _quiet_windows(
    sheets: Sequence[Pattern], noise: float, shapes: list[tuple[int, ...]]
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Of each stretch in which a sparse tile could lie: its sheet, its corner, and its marks."""
    least, most = min(map(min, shapes)), max(map(max, shapes))
    for number, sheet in enumerate(sheets):
        marks = np.pad(_marks(sheet, noise), _MARGIN_CELLS)
        marked = cv2.blur((marks != 0).astype(np.float32), (least, least))
        quiet = (marked < 2 * _MOST_MARKED * most / least).view(np.uint8)
        inner = max(least // 2 - 1, 1)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(quiet[inner:-inner, inner:-inner])[2][1:]:
            left, top = (max(each + inner - most // 2 - 1, 0) for each in (x, y))
            window = marks[top : y + height + inner + most // 2 + 1, left : x + width + inner + most // 2 + 1]
            yield number, np.array([left, top]) - _MARGIN_CELLS, window


def _best_match(window: np.ndarray, own: np.ndarray, known: np.ndarray) -> tuple[float, np.ndarray]:
    """The greatest correlation of the marks, and its x and y in the window."""
    products = cv2.matchTemplate(window, own, cv2.TM_CCORR)
    squares = cv2.matchTemplate(window * window, known.astype(np.float32), cv2.TM_CCORR)
    own_square = float(np.vdot(own, own))
    likenesses = products / np.sqrt(own_square * np.maximum(squares, 0.25 * own_square))
    _, likeness, _, place = cv2.minMaxLoc(likenesses)
    return likeness, np.array(place)
