"""The geometry check. Lengths are in millimetres, or in pixels if the recipe has no mm_per_px."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from config.files import Table
from config.recipe import Header
from service.inspection.boxes import MOST_DEFECTS
from service.inspection.check import Arrays, Check, TrainingSet
from service.inspection.geometry.measures import Damage, Form, damage, expected_size, form_of, hole_errors, size_errors
from service.inspection.geometry.settings import Percentage, Settings, room
from service.inspection.geometry.teaching import teach_geometry
from service.inspection.part.holes import Holes
from service.inspection.part.outline import Outline
from service.inspection.part.part import Part, box_round
from service.verdict import Box, CheckResult, Defect, highest

_WRONG_HOLE = 10.0  # the score of a hole that is missing, or that should not be there
_SAME_CHIP_PX = 24


class Geometry(Check):
    """Judges a part's size, shape, edges, corners and nail holes."""

    settings = Settings
    needs_belt = True
    plain_faults = "edge chip", "corner", "size"
    limits = tuple(key for key in Settings.model_fields if key.endswith(("_tolerance", "_percent")))

    @classmethod
    def describe(cls, table: dict[str, Any], unit: str) -> list[str]:
        lie = "either way round" if table["either_way_round"] else "across and along the belt"
        tolerances = ", ".join(f"{key} = {value:g}" for key, value in table.items() if key in cls.limits)
        return [
            f"They measure {table['width']:.1f} by {table['length']:.1f} {unit}, {lie}.",
            f"The tolerances, in {unit}: {tolerances}.",
        ]

    @staticmethod
    def teach(training_set: TrainingSet) -> tuple[Table, Arrays]:
        return teach_geometry(training_set)

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._settings = settings
        usual = Form(float(arrays["lean"]), arrays["bows"], arrays.get("corners", np.zeros(4)))
        self._right = Form.true() if settings.true_square else usual
        self._rounding = float(arrays.get("rounding", 0))
        self._mm = bool(header.mm_per_px)
        self._hole_tolerances = settings.hole_place_tolerance, settings.hole_diameter_tolerance
        if header.part.get("holes") and None in self._hole_tolerances:
            raise ValueError("a part with holes needs hole_place_tolerance and hole_diameter_tolerance")

    def warm(self) -> None:
        """It calls no kernel."""

    def score(self, part: Part) -> CheckResult:
        outline, settings = part.outline, self._settings
        assert outline is not None
        form = form_of(outline, self._mm)
        calibre, errors = self._size_errors(outline, form)
        box, unit = box_round(outline.points_px), "mm" if self._mm else "px"
        # Each measure is a defect of its own, so that a grade which allows the worst does not hide the others.
        sizes = {name: Defect("size", box, abs(error) / room, abs(error)) for name, (error, room) in errors.items()}
        findings = [*sizes.values(), *self._damaged(outline, damage(outline, self._rounding))]
        if part.holes:
            findings += self._holes(outline, part.holes)
        findings = [replace(finding, score=finding.score * settings.sensitivity) for finding in findings]
        off = [name for name, size in sizes.items() if size.score * settings.sensitivity > 1]
        off.sort(key=lambda name: -sizes[name].score)
        words = "; ".join(f"its {name} is off by {errors[name][0]:+.2f} {unit}" for name in off)
        findings.sort(key=lambda finding: -finding.score)
        defects = [finding for finding in findings[:MOST_DEFECTS] if finding.score > 1]
        width, length = (np.sort(outline.size) if settings.either_way_round else outline.size).round(2).tolist()
        if settings.either_way_round and settings.width > settings.length:
            width, length = length, width
        measures = {"width": width, "length": length, "corners": outline.corners_px.round(1).tolist()}
        measures |= {name: round(errors[name][0], 2) for name in ("squareness", "straightness")}
        measures |= _by_side(outline, form)
        rest = highest(0.0, *(finding.score for finding in findings if finding not in defects))
        if "calibre" in errors:  # no grade gives it a class
            rest = highest(rest, 1.01)
        return CheckResult.of(defects, rest, measures=measures, words=words, sorted_as=calibre)

    def _size_errors(self, outline: Outline, form: Form) -> tuple[int, dict[str, tuple[float, float]]]:
        """The calibre, and each measure's error and tolerance."""
        settings, errors = self._settings, {}
        taught = np.array([settings.width, settings.length])
        size = expected_size(outline, (settings.width, settings.length), settings.either_way_round)
        turned = bool(size[0] != taught[0])
        width = float(outline.size[int(turned)])
        calibre, shrunk = 0, 1.0
        if settings.calibres:
            # The kiln shrinks length and width alike, so the calibre's own size is the one to keep to.
            outside = {
                number: max(low - width, width - high) for number, (low, high) in sorted(settings.calibres.items())
            }
            calibre, shrunk = min(outside, key=outside.__getitem__), width / settings.width
            if outside[calibre] > 0:
                calibre, errors["calibre"] = 0, (outside[calibre], outside[calibre] / (1.01 + outside[calibre]))
        across, along = size_errors(outline, size * shrunk).tolist()
        rooms = [room(settings.width_tolerance, settings.width), room(settings.length_tolerance, settings.length)]
        rooms = rooms[::-1] if turned else rooms
        bows, corners = self._right.by_side(form)
        errors |= {
            "length" if turned else "width": (across, rooms[0]),
            "width" if turned else "length": (along, max(rooms[1], settings.belt_speed_percent / 100 * size[1])),
            "squareness": (self._right.lean_error(form), room(settings.squareness_tolerance, size[1])),
            "straightness": _worst(bows, settings.straightness_tolerance, size),
        }
        if settings.rectangularity_tolerance and form.dimensions:
            errors["rectangularity"] = _worst(corners, settings.rectangularity_tolerance, size)
        return calibre, errors

    def _damaged(self, outline: Outline, found: Damage) -> Iterator[Defect]:
        for corner, gap, near in zip(found.corners / outline.scale, found.gaps, found.at_corner, strict=True):
            missing = np.vstack([outline.points_px[near & (outline.bulge < -outline.scale.max())], corner])
            yield _defect("corner", box_round(missing), gap / self._settings.corner_tolerance, outline)
        scores = found.edge / self._settings.edge_tolerance
        off = np.flatnonzero(scores >= min(0.5 / self._settings.sensitivity, scores.max()))
        for run in np.split(off, np.flatnonzero(np.diff(off) > _SAME_CHIP_PX) + 1):
            yield _defect("edge chip", box_round(outline.points_px[run]), scores[run].max(), outline)

    def _holes(self, outline: Outline, holes: Holes) -> Iterator[Defect]:
        matched = holes.match[holes.match >= 0].tolist()
        for index, errors in zip(matched, hole_errors(holes, outline), strict=True):
            yield _defect("hole", holes.boxes[index], (errors / self._hole_tolerances).max(), outline)
        for hole in holes.wanted[holes.match < 0]:
            reach = hole[2] / 2 / outline.scale * [[-1], [1]]
            yield _defect("hole", box_round(outline.from_shares(hole[None, :2]) + reach), _WRONG_HOLE, outline)
        least = holes.wanted[:, 2].min() / 2 if len(holes.wanted) else self._settings.edge_tolerance * 3
        for index in np.flatnonzero(holes.found[:, 2] > least):
            if index not in matched:
                yield _defect("hole", holes.boxes[index], _WRONG_HOLE, outline)


def _worst(errors: np.ndarray, tolerance: float | Percentage, size: np.ndarray) -> tuple[float, float]:
    """The error of the side that is furthest through its tolerance, and that tolerance."""
    rooms = np.array([room(tolerance, side) for side in (*size, *size)])
    worst = (errors / rooms).argmax()
    return float(errors[worst]), float(rooms[worst])


def _by_side(outline: Outline, form: Form) -> dict[str, list[float]]:
    if found := form.dimensions:
        lists = {
            "side_lengths": found.lengths,
            "side_straightness": found.straightness,
            "corner_rectangularity": found.rectangularity,
        }
    elif outline.shape and not outline.shape.is_curved:
        lengths = np.linalg.norm(np.roll(outline.vertices, -1, axis=0) - outline.vertices, axis=1)
        lists = {"side_lengths": lengths, "side_straightness": outline.bows}
    else:
        return {}
    return {name: (values.round(2) + 0).tolist() for name, values in lists.items()}


def _defect(kind: str, box: Box, score: float, outline: Outline) -> Defect:
    return Defect(kind, box, float(score), float((outline.scale * box[2:]).max()))


CHECK = Geometry
