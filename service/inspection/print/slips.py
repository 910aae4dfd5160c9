"""Where a design was laid a pixel or two off, as at a vein in a corner with nothing else near to align by."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from service.inspection.part.part import Part
from service.verdict import Box

_MOST_BOXES, _LARGEST_PX = 4, 300  # more than that is no slip
_MOST_SLIP_PX, _AROUND_PX, _FADE_PX = 3, 6, 24
_BETTER = 0.85  # of the squared difference, at most, that is left once the design has been moved


def realigned(part: Part, boxes: Sequence[Box]) -> Part | None:
    """With its design moved at each of these boxes of the scan where that fits better; None if it does at none.

    No move can draw a crack or a spot, so a fault is still there afterwards.
    """
    assert part.printed is not None
    if len(boxes) > _MOST_BOXES:
        return None
    own = [(np.subtract(box[:2], part.origin), np.array(box[2:])) for box in boxes if max(box[2:]) < _LARGEST_PX]
    slips = [(corner, size, slip) for corner, size in own if (slip := _slip(part, corner, size)) is not None]
    if not slips:
        return None
    expected = part.printed.expected.copy()
    for corner, size, slip in slips:
        rows, columns = _window(corner, size, _AROUND_PX + _FADE_PX, expected.shape)
        y, x = np.mgrid[rows, columns].astype(np.float32)
        beyond = np.maximum(*(np.abs(each - corner[i] - size[i] / 2) - size[i] / 2 for i, each in enumerate((x, y))))
        share = np.clip((_AROUND_PX + _FADE_PX - beyond) / _FADE_PX, 0, 1)
        maps = [(each + share * move).astype(np.float32) for each, move in zip((x, y), slip, strict=True)]
        moved = cv2.remap(expected, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        expected[rows, columns, :3] = moved[..., :3]
    return part.with_print(replace(part.printed, expected=expected))


def _window(corner: np.ndarray, size: np.ndarray, around: int, shape: tuple[int, ...]) -> tuple[slice, slice]:
    (left, top), (right, bottom) = (corner - around).clip(0), np.minimum(corner + size + around, shape[1::-1])
    return slice(top, bottom), slice(left, right)


def _slip(part: Part, corner: np.ndarray, size: np.ndarray) -> np.ndarray | None:
    """By how much the design lies off in this box."""
    assert part.printed is not None
    reach, window = _MOST_SLIP_PX, _window(corner, size, _AROUND_PX + _MOST_SLIP_PX, part.pixels.shape)
    expected = cv2.cvtColor(part.printed.expected[window], cv2.COLOR_RGBA2GRAY).astype(np.float32)
    inner = np.s_[reach:-reach, reach:-reach]
    seen, counts = (
        part.grey[window][inner].astype(np.float32),
        cv2.min(part.flat_face[window], part.printed.trust[window]),
    )
    if not (counts := counts[inner]).any():
        return None
    seen *= cv2.mean(expected[inner], counts)[0] / max(cv2.mean(seen, counts)[0], 1)
    design, scan = (cv2.GaussianBlur(each, (3, 3), 0.7) for each in (expected, seen))
    squares = cv2.matchTemplate(design, scan, cv2.TM_SQDIFF, None, (counts > 0).astype(np.float32))
    fine = cv2.resize(squares, None, None, 5, 5, cv2.INTER_CUBIC)
    least, _, place, _ = cv2.minMaxLoc(fine)
    return (np.array(place) - len(fine) // 2) / 5 if least < _BETTER * squares[reach, reach] else None
