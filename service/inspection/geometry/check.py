"""The geometry check. Lengths are in millimetres, or in pixels if the recipe has no mm_per_px."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from config.errors import InputError
from config.files import Table
from config.recipe import Header
from service.inspection.boxes import MOST_DEFECTS
from service.inspection.check import Arrays, Check, CheckSettings, Lesson
from service.inspection.geometry.measures import (
    Damage,
    damage,
    expected_size,
    hole_errors,
    lean_error,
    size_errors,
    usual_size,
)
from service.inspection.part.holes import Holes
from service.inspection.part.outline import Outline
from service.inspection.part.part import Part, box_round
from service.verdict import Box, CheckResult, Defect, highest

_WRONG_HOLE = 10.0  # the score of a hole that is missing, or that should not be there
_MEASURES = 8
_SAME_CHIP_PX = 24


class Settings(CheckSettings):
    width: PositiveFloat = Field(description="across the belt; millimetres, or pixels if there is no mm_per_px")
    length: PositiveFloat = Field(description="along the belt")
    either_way_round: bool = Field(False, description="a part may also lie with its length across the belt")
    width_tolerance: PositiveFloat
    length_tolerance: PositiveFloat
    squareness_tolerance: PositiveFloat = Field(description="how far the trailing edge may lie to one side")
    straightness_tolerance: PositiveFloat = Field(description="how far the middle of a side may bow in or out")
    edge_tolerance: PositiveFloat = Field(description="the depth of a chip or a bump")
    corner_tolerance: PositiveFloat = Field(description="from where two sides meet to the nearest of the part")
    hole_place_tolerance: PositiveFloat | None = None
    hole_diameter_tolerance: PositiveFloat | None = None
    calibres: dict[Annotated[int, Field(ge=1, le=9)], tuple[PositiveFloat, PositiveFloat]] | None = Field(
        None,
        examples=["{ 1 = [298.5, 299.5], 2 = [299.5, 300.5] }"],
        description="classes, by least and greatest width",
    )

    @field_validator("calibres")
    @classmethod
    def _apart(cls, calibres: dict[int, tuple[float, float]] | None) -> Any:
        ranges = sorted((calibres or {}).values())
        if any(low >= high for low, high in ranges) or any(a[1] > b[0] for a, b in pairwise(ranges)):
            raise ValueError("each runs from a smaller width to a larger, and they may not overlap")
        return calibres


class Geometry(Check):
    settings = Settings
    default_for = "tile", "slate"
    needs_belt = True
    plain_faults = "edge chip", "corner", "size"
    limits = tuple(key for key in Settings.model_fields if key.endswith("_tolerance"))

    @staticmethod
    def teach(lesson: Lesson) -> tuple[Table, Arrays]:
        seen = [(part.outline, part.holes) for part in lesson.parts("Measuring outlines") if part.outline]
        outlines = [outline for outline, _ in seen]
        filled = [cv2.contourArea(o.points_px) / np.prod(cv2.minAreaRect(o.points_px)[1]) for o in outlines]
        if np.median(filled) < 0.85:
            raise InputError("the parts are not rectangles, which geometry needs; leave it out with --checks")
        (width, length), either_way = usual_size(outlines)
        expected = [expected_size(outline, (width, length), either_way) for outline in outlines]
        sizes = np.abs([size_errors(o, size) / size for o, size in zip(outlines, expected, strict=True)]) * (
            width,
            length,
        )
        # The good parts' own lean and bows are those of the camera's mounting and its lens.
        lean, bows = float(np.median([o.lean for o in outlines])), np.median([o.bows for o in outlines], axis=0)
        leans = [lean_error(outline, lean, bool(lesson.header.mm_per_px)) for outline in outlines]
        damages, pixel = list(map(damage, outlines)), outlines[0].scale.max()
        # The floors stand for what a few parts in a row do not show: the pixel grid, and the belt's speed.
        measures: dict[str, tuple[Any, float]] = {
            "width": (sizes[:, 0], max(0.004 * width, 2 * pixel)),
            "length": (sizes[:, 1], max(0.01 * length, 2 * pixel)),
            "squareness": (leans, max(0.004 * length, 2 * pixel)),
            "straightness": ([np.abs(o.bows - bows).max() for o in outlines], max(0.002 * max(width, length), pixel)),
            "edge": ([found.edge.max() for found in damages], 3 * pixel),
            "corner": ([found.gaps.max() for found in damages], 4 * pixel),
        }
        if (first := seen[0][1]) and len(first.wanted):
            errors = np.array([hole_errors(holes, outline).max(0, initial=0) for outline, holes in seen if holes])
            diameter = first.wanted[:, 2].min()
            measures |= {"hole_place": (errors[:, 0], diameter / 2), "hole_diameter": (errors[:, 1], diameter / 5)}
        tolerances: dict[str, Any] = {
            f"{name}_tolerance": lesson.limit(name.replace("_", " "), values, floor, _MEASURES)
            for name, (values, floor) in measures.items()
        }
        if tolerances["width_tolerance"] > 0.03 * width or tolerances["length_tolerance"] > 0.05 * length:
            lesson.notes.append("the parts differ in size, so its tolerances are wide; teach each size by itself")
        settings = Settings(width=width, length=length, either_way_round=either_way, **tolerances)
        return settings, {"lean": np.array(lean), "bows": bows}

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._settings, self._lean, self._bows = settings, float(arrays["lean"]), arrays["bows"]
        self._mm = bool(header.mm_per_px)
        self._hole_tolerances = settings.hole_place_tolerance, settings.hole_diameter_tolerance
        if header.part.get("holes") and None in self._hole_tolerances:
            raise ValueError("a part with holes needs hole_place_tolerance and hole_diameter_tolerance")

    def warm(self) -> None:
        """It calls no kernel itself. A mask needs one, to find a slate's holes."""
        Part(pixel := np.ones((1, 1), np.uint8), inside=pixel).mask(1)

    def score(self, part: Part) -> CheckResult:
        outline, settings = part.outline, self._settings
        assert outline is not None
        calibre, errors = self._size_errors(outline)
        box, unit = box_round(outline.points_px), "mm" if self._mm else "px"
        # Each measure is a defect of its own, so that a grade which allows the worst does not hide the others.
        sizes = {name: Defect("size", box, abs(error) / room, abs(error)) for name, (error, room) in errors.items()}
        findings = [*sizes.values(), *self._damaged(outline, damage(outline))]
        if part.holes:
            findings += self._holes(outline, part.holes)
        findings = [replace(finding, score=finding.score * settings.sensitivity) for finding in findings]
        off = [name for name, size in sizes.items() if size.score * settings.sensitivity > 1]
        off.sort(key=lambda name: -sizes[name].score)
        words = "; ".join(f"its {name} is off by {errors[name][0]:+.2f} {unit}" for name in off)
        findings.sort(key=lambda finding: -finding.score)
        defects = [finding for finding in findings[:MOST_DEFECTS] if finding.score > 1]
        width, length = outline.size.round(2).tolist()
        measures = {"width": width, "length": length, "corners": outline.corners_px.round(1).tolist()}
        measures |= {name: round(errors[name][0], 2) for name in ("squareness", "straightness")}
        rest = highest(0.0, *(finding.score for finding in findings if finding not in defects))
        if "calibre" in errors:  # no grade gives it a class
            rest = highest(rest, 1.01)
        return CheckResult.of(defects, rest, measures=measures, words=words, sorted_as=calibre)

    def _size_errors(self, outline: Outline) -> tuple[int, dict[str, tuple[float, float]]]:
        """The calibre, and each measure's error and tolerance."""
        settings, errors = self._settings, {}
        taught = np.array([settings.width, settings.length])
        size = expected_size(outline, (settings.width, settings.length), settings.either_way_round)
        turned = bool(size[0] != taught[0])
        width = float(outline.size[int(turned)])
        calibre, shrunk = 0, 1.0
        if (
            settings.calibres
        ):  # the kiln shrinks length and width alike, so the calibre's own size is the one to keep to
            outside = {
                number: max(low - width, width - high) for number, (low, high) in sorted(settings.calibres.items())
            }
            calibre, shrunk = min(outside, key=outside.__getitem__), width / settings.width
            if outside[calibre] > 0:
                calibre, errors["calibre"] = 0, (outside[calibre], outside[calibre] / (1.01 + outside[calibre]))
        across, along = size_errors(outline, size * shrunk).tolist()
        rooms = np.array([settings.width_tolerance, settings.length_tolerance])
        # The tolerances stay with the belt, as shares: the looser one is for its speed.
        rooms = np.maximum(rooms * size / taught, np.minimum(rooms, 2 * outline.scale.max()))
        return calibre, errors | {
            "length" if turned else "width": (across, float(rooms[0])),
            "width" if turned else "length": (along, float(rooms[1])),
            "squareness": (float(lean_error(outline, self._lean, self._mm)), settings.squareness_tolerance),
            "straightness": (float(np.abs(outline.bows - self._bows).max()), settings.straightness_tolerance),
        }

    def _damaged(self, outline: Outline, found: Damage) -> Iterator[Defect]:
        for corner, gap, near in zip(outline.corners_px, found.gaps, found.at_corner, strict=True):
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


def _defect(kind: str, box: Box, score: float, outline: Outline) -> Defect:
    return Defect(kind, box, float(score), float((outline.scale * box[2:]).max()))
