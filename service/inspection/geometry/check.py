"""The geometry check. Lengths are in millimetres, or in pixels if the recipe has no mm_per_px."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from config.errors import InputError
from config.files import Table
from config.recipe import Header
from service.inspection.check import Arrays, Check, CheckSettings, Lesson
from service.inspection.geometry.measures import Damage, damage, hole_errors, size_errors
from service.inspection.part.holes import Holes
from service.inspection.part.outline import Outline
from service.inspection.part.part import Part, box_round
from service.verdict import CheckResult, Defect

_WRONG_HOLE = 10.0  # the score of a hole that is missing, or that should not be there
_MEASURES = 6


class Settings(CheckSettings):
    width: PositiveFloat = Field(description="across the belt; millimetres, or pixels if there is no mm_per_px")
    length: PositiveFloat = Field(description="along the belt")
    width_tolerance: PositiveFloat
    length_tolerance: PositiveFloat
    edge_tolerance: PositiveFloat = Field(description="the depth of a chip or a bump")
    corner_tolerance: PositiveFloat = Field(description="from where two sides meet to the nearest of the part")
    hole_place_tolerance: PositiveFloat | None = None
    hole_diameter_tolerance: PositiveFloat | None = None


class Geometry(Check):
    default_for = "tile", "slate"
    needs_belt = True

    @staticmethod
    def settings_type(header: Header) -> type[Table]:
        return Settings

    @staticmethod
    def teach(lesson: Lesson) -> tuple[Table, Arrays]:
        seen = [(part.outline, part.holes) for part in lesson.parts("Measuring outlines") if part.outline]
        outlines = [outline for outline, _ in seen]
        filled = [cv2.contourArea(o.points_px) / np.prod(cv2.minAreaRect(o.points_px)[1]) for o in outlines]
        if np.median(filled) < 0.85:
            raise InputError("the parts are not rectangles, which geometry needs; leave it out with --checks")
        width, length = np.median([outline.size for outline in outlines], axis=0).round(2).tolist()
        sizes = np.array([size_errors(outline, (width, length)) for outline in outlines])
        damages, pixel = list(map(damage, outlines)), outlines[0].scale.max()
        # The floors stand for what a few parts in a row do not show: the pixel grid, and the belt's speed.
        measures: dict[str, tuple[Any, float]] = {
            "width": (sizes[:, 0], max(0.004 * width, 2 * pixel)),
            "length": (sizes[:, 1], max(0.01 * length, 2 * pixel)),
            "edge": ([found.edge.max() for found in damages], 3 * pixel),
            "corner": ([found.gaps.max() for found in damages], 4 * pixel),
        }
        if (first := seen[0][1]) and len(first.wanted):
            errors = np.array([hole_errors(holes, outline).max(0, initial=0) for outline, holes in seen if holes])
            diameter = first.wanted[:, 2].min()
            measures |= {"hole_place": (errors[:, 0], diameter / 2), "hole_diameter": (errors[:, 1], diameter / 5)}
        tolerances = {
            f"{name}_tolerance": lesson.limit(name.replace("_", " "), values, floor, _MEASURES)
            for name, (values, floor) in measures.items()
        }
        return Settings(width=width, length=length, **tolerances), {}

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._settings = settings
        self._hole_tolerances = settings.hole_place_tolerance, settings.hole_diameter_tolerance
        if header.part.get("holes") and None in self._hole_tolerances:
            raise ValueError("a part with holes needs hole_place_tolerance and hole_diameter_tolerance")

    def warm(self) -> None:
        """It calls no kernel."""

    def score(self, part: Part) -> CheckResult:
        outline, settings = part.outline, self._settings
        assert outline is not None
        errors = size_errors(outline, (settings.width, settings.length))
        size = (errors / (settings.width_tolerance, settings.length_tolerance)).max()
        found = damage(outline)
        findings = [Defect("size", box_round(outline.points_px), float(size)), *self._damaged(outline, found)]
        if part.holes:
            findings += self._holes(outline, part.holes)
        findings = [replace(finding, score=finding.score * settings.sensitivity) for finding in findings]
        score = max(finding.score for finding in findings)
        width, length = outline.size.round(2).tolist()
        measures = {"width": width, "length": length, "corners": outline.corners_px.round(1).tolist()}
        return CheckResult(score, measures, tuple(finding for finding in findings if finding.score > 1))

    def _damaged(self, outline: Outline, found: Damage) -> Iterator[Defect]:
        for corner, gap, near in zip(outline.corners_px, found.gaps, found.at_corner, strict=True):
            box = box_round(np.vstack([outline.points_px[near & (outline.bulge < -outline.scale.max())], corner]))
            yield Defect("corner", box, float(gap / self._settings.corner_tolerance))
        scores = found.edge / self._settings.edge_tolerance
        off = np.flatnonzero(scores >= min(0.5 / self._settings.sensitivity, scores.max()))
        for run in np.split(off, np.flatnonzero(np.diff(off) > 10) + 1):
            yield Defect("edge chip", box_round(outline.points_px[run]), float(scores[run].max()))

    def _holes(self, outline: Outline, holes: Holes) -> Iterator[Defect]:
        matched = holes.match[holes.match >= 0].tolist()
        for index, errors in zip(matched, hole_errors(holes, outline), strict=True):
            yield Defect("hole", holes.boxes[index], float((errors / self._hole_tolerances).max()))
        for hole in holes.wanted[holes.match < 0]:
            radius = hole[2] / 2 / outline.scale
            yield Defect(
                "hole", box_round(outline.from_shares(hole[None, :2]) + np.array([-radius, radius])), _WRONG_HOLE
            )
        least = holes.wanted[:, 2].min() / 2 if len(holes.wanted) else self._settings.edge_tolerance * 3
        for index in np.flatnonzero(holes.found[:, 2] > least):
            if index not in matched:
                yield Defect("hole", holes.boxes[index], _WRONG_HOLE)
