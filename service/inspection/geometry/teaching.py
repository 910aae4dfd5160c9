"""Geometry's work size and tolerances, from good parts."""

from typing import Any

import numpy as np

from service.inspection.check import Arrays, TrainingSet
from service.inspection.geometry.measures import Form, damage, expected_size, form_of, hole_errors, size_errors
from service.inspection.geometry.settings import Settings
from service.inspection.limits import tidy
from service.inspection.part.outline import Outline

_MEASURES = 8  # that share the check's false rejects
_OBLONG = 1.04  # length over width, from which it is plain which way round a part lies
# The floors stand for what a few parts in a row do not show: the kiln, the pixel grid, and the belt's speed.
_ACROSS, _ALONG, _SQUARE, _STRAIGHT = 0.004, 0.01, 0.004, 0.002
_EDGE_PX, _CORNER_PX = 3, 4


def teach_geometry(training_set: TrainingSet) -> tuple[Settings, Arrays]:
    seen = [(part.outline, part.holes) for part in training_set.parts("Measuring outlines") if part.outline]
    outlines, to_scale = [outline for outline, _ in seen], bool(training_set.header.mm_per_px)
    (width, length), either_way = _usual_size(outlines, to_scale)
    pixel, longest = float(outlines[0].scale.max()), max(width, length)

    expected = np.array([expected_size(outline, (width, length), either_way) for outline in outlines])
    off = np.abs([size_errors(outline, size) for outline, size in zip(outlines, expected, strict=True)])
    # What the pixel grid alone can give is a large share of a plank's width, and must not widen its length's tolerance.
    shares = np.maximum(off - pixel, 0) / expected
    across = training_set.limit("width", shares[:, 0], _ACROSS, _MEASURES)
    along = training_set.limit("length", shares[:, 1], _ALONG, _MEASURES)
    rooms = [max(across * size + (pixel if across > _ACROSS else 0), 2 * pixel) for size in (width, length)]
    if across > 0.03 or along > 0.05:
        training_set.notes.append("the parts differ in size, so its tolerances are wide; teach each size by itself")

    forms = [form_of(outline, to_scale) for outline in outlines]
    square, straight = max(_SQUARE * longest, 2 * pixel), max(_STRAIGHT * longest, pixel)
    usual = Form.usual(forms)
    lean, bow, corner = Form.true().errors_of(usual)
    true_square = to_scale and max(lean, corner) < square / 2 and bow < straight / 2
    if to_scale and not true_square:
        training_set.notes.append(
            f"the good parts look {max(lean, corner):.1f} mm out of square and {bow:.1f} mm bowed, so parts are judged "
            "against them and not against a true square; calibrate the camera, and set it square to the belt"
        )
    errors = np.array([(Form.true() if true_square else usual).errors_of(form) for form in forms])
    gaps = [gap for outline in outlines for gap in damage(outline).gaps]
    rounding = float(np.median(gaps)) if gaps and np.median(gaps) > _CORNER_PX * pixel else 0.0
    damages = [damage(outline, rounding) for outline in outlines]
    measures: dict[str, tuple[Any, float]] = {
        "squareness": (errors[:, 0], square),
        "straightness": (errors[:, 1], straight),
        "edge": _from_above([found.edge.max() for found in damages], _EDGE_PX * pixel, pixel),
        "corner": _from_above([found.gaps.max(initial=0) for found in damages], _CORNER_PX * pixel, 2 * pixel),
    }
    if not outlines[0].shape:
        measures["rectangularity"] = errors[:, 2], square
    if (first := seen[0][1]) and len(first.wanted):
        errors = np.array([hole_errors(holes, outline).max(0, initial=0) for outline, holes in seen if holes])
        diameter = first.wanted[:, 2].min()
        measures |= {"hole_place": (errors[:, 0], diameter / 2), "hole_diameter": (errors[:, 1], diameter / 5)}
    tolerances: dict[str, Any] = {
        f"{name}_tolerance": training_set.limit(name.replace("_", " "), values, floor, _MEASURES)
        for name, (values, floor) in measures.items()
    }
    settings = Settings(
        width=width,
        length=length,
        either_way_round=either_way,
        width_tolerance=tidy(rooms[0]),
        length_tolerance=tidy(rooms[1]),
        belt_speed_percent=tidy(100 * along),
        true_square=true_square,
        **tolerances,
    )
    return settings, {
        "lean": np.array(usual.lean),
        "bows": usual.bows,
        "corners": usual.corners,
        "rounding": np.array(rounding),
    }


def _from_above(values: list[float], floor: float, margin: float) -> tuple[np.ndarray, float]:
    """A rounded corner or a rustic edge that was not seen on some parts is no reason for a wider limit."""
    usual = float(np.median(values))
    return np.maximum(values, usual), max(floor, usual + 1.5 * margin)


def _usual_size(outlines: list[Outline], to_scale: bool) -> tuple[tuple[float, float], bool]:
    """Width and length, and whether they are the part's own. With no scale, a turned part may look another size."""
    sizes = np.array([outline.size for outline in outlines])
    shorter, longer = np.median(np.sort(sizes), axis=0)
    either_way = bool(longer > _OBLONG * shorter and (to_scale or np.ptp(np.sign(sizes[:, 0] - sizes[:, 1])) > 0))
    width, length = np.round((shorter, longer) if either_way else np.median(sizes, axis=0), 2).tolist()
    return (width, length), either_way
