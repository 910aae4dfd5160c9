"""A scan with the outline, nail holes and defects drawn on it, and beside it what its design would have it be."""

import contextlib

import cv2
import numpy as np

from service.inspection.expected import expected_picture
from service.inspection.finder import find_part
from service.inspection.part.locating import NotWhole
from service.inspection.recipe import Recipe
from service.verdict import Judgement

_BLUE, _ORANGE = (0, 160, 255), (255, 110, 0)  # told apart by those who cannot tell red from green
_ALLOWED = "", " (ignored)", " (second grade)"


def draw_overlay(scan: np.ndarray, recipe: Recipe, judgement: Judgement) -> np.ndarray:
    picture = cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB) if scan.ndim == 2 else scan.copy()
    pen, expected = max(scan.shape[:2]) // 700 + 1, None
    with contextlib.suppress(NotWhole):
        part = find_part(scan, recipe.header, recipe.finder)
        expected = expected_picture(scan, part, recipe.header.encoding)
        if part.outline:
            cv2.polylines(picture, [part.outline.points_px], True, _BLUE, pen)
            for x, y in (part.outline.vertices / part.outline.scale).round().astype(int).tolist():
                cv2.drawMarker(picture, (x, y), _BLUE, cv2.MARKER_TILTED_CROSS, 12 * pen, pen)
        for box in part.holes.boxes if part.holes else ():
            cv2.rectangle(picture, box, _BLUE, pen)
    for result in judgement.checks.values():
        for defect in result.defects:
            x, y, width, height = defect.box
            cv2.rectangle(picture, (x - pen, y - pen), (x + width + pen, y + height + pen), _ORANGE, pen)
            _write(
                picture,
                f"{defect.name or defect.kind} {defect.size:.1f} {judgement.size_unit}{_ALLOWED[defect.grade]}",
                x,
                y - 3 * pen,
                pen,
            )
    reasons = ", ".join(reason.label for reason in judgement.reasons)
    _write(picture, f"reject: {reasons}" if reasons else "pass", 0, 0, pen, _ORANGE if reasons else _BLUE)
    if expected is None:
        return picture
    _write(expected, "expected", 0, 0, pen, _BLUE)
    return np.hstack([picture, expected])


def _write(picture: np.ndarray, text: str, x: int, y: int, pen: int, colour: tuple[int, ...] = _ORANGE) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, pen)
    place = max(min(x, picture.shape[1] - width), 0), max(y, height)
    cv2.rectangle(picture, (place[0], place[1] - height, width, height + 2 * pen), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45 * pen, colour, pen, cv2.LINE_AA)
