"""From each check's defects to the part's: one defect reported once, zones skipped, and the recipe's grades."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from config.checks import CHECK_KINDS
from config.files import Table
from service.inspection.part.part import Part
from service.verdict import CheckResult, Defect

DefectKind = Literal["spot", "line", "patch", "edge chip", "corner", "hole", "size"]
Share = Annotated[float, Field(ge=0, le=1)]
_SAME_WITHIN_PX = 16


class Allowance(Table):
    """How large a defect may be, and how many of them there may be."""

    size: PositiveFloat
    count: PositiveInt | None = None  # any number


class KindGrades(Table):
    """For one kind of defect: what is ignored, and what makes a part second grade."""

    ignore: Allowance | None = None
    second: Allowance | None = None

    @model_validator(mode="after")
    def _second_is_larger(self) -> Self:
        if self.ignore and self.second and self.second.size < self.ignore.size:
            raise ValueError("the size in second is below that in ignore; are they swapped?")
        return self


class Zone(Table):
    """A rectangle of the part in which defects do not count, as shares of its sides."""

    across: tuple[Share, Share]
    along: tuple[Share, Share]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.across[0] >= self.across[1] or self.along[0] >= self.along[1]:
            raise ValueError("across and along each run from a smaller share of the part to a larger")
        return self


class Grading(Table):
    """The defects that a recipe allows."""

    grades: dict[DefectKind, KindGrades] = Field(default_factory=dict)
    skip: list[Zone] = Field(default_factory=list)


CheckedDefect = tuple[str, Defect]  # with its check


def grade(results: dict[str, CheckResult], part: Part, rules: Grading) -> dict[str, CheckResult]:
    """Each check's score becomes that of what is not allowed. A defect that two checks saw is listed under one."""
    found = [(name, defect) for name, result in results.items() for defect in result.defects]
    if not found:
        return results
    scores = {name: result.rest for name, result in results.items()}
    listed: dict[str, list[Defect]] = {name: [] for name in results}
    used: dict[tuple[str, int], int] = {}
    groups = _same_defects([each for each in found if not _skipped(each[1], part, rules.skip)])
    for (name, defect), *others in sorted(groups, key=lambda group: -group[0][1].size):
        across, along = part.shares_of(_corners(defect)).mean(0).clip(0, 1).round(3).tolist()
        defect = replace(defect, grade=_allow(defect, rules, used), place=(across, along))
        listed[name].append(defect)
        for check, seen in (name, defect), *others:
            scores[check] = max(scores[check], 1.0 if defect.grade else seen.score)
    return {name: replace(result, score=scores[name], defects=tuple(listed[name])) for name, result in results.items()}


def _allow(defect: Defect, rules: Grading, used: dict[tuple[str, int], int]) -> int:
    """The best grade that still has room for it, or 0. Defects come largest first."""
    allowed = next((grades for kind, grades in rules.grades.items() if kind == defect.kind), KindGrades())
    for number, allowance in (1, allowed.ignore), (2, allowed.second):
        taken = used.get((defect.kind, number), 0)
        if allowance and defect.size <= allowance.size and taken < (allowance.count or np.inf):
            used[defect.kind, number] = taken + 1
            return number
    return 0


def _corners(defect: Defect) -> np.ndarray:
    x, y, width, height = defect.box
    return np.array([[x, y], [x + width - 1, y + height - 1]])


def _skipped(defect: Defect, part: Part, zones: list[Zone]) -> bool:
    """Wholly within one zone. A zone that reaches the part's edge reaches past it."""
    if not zones or defect.kind == "size":
        return False
    shares = part.shares_of(_corners(defect)).clip(0, 1)
    bounds = (np.transpose([zone.across, zone.along]) for zone in zones)
    return any((shares >= low).all() and (shares <= high).all() for low, high in bounds)


def _same_defects(found: list[CheckedDefect]) -> list[list[CheckedDefect]]:
    """Groups, each led by the one to report: geometry's if it can be, since it knows a chip from a spot."""

    def inside(inner: Defect, outer: Defect) -> bool:
        (x, y, width, height), (left, top, across, along) = inner.box, outer.box
        return max(left - x, top - y, x + width - left - across, y + height - top - along) <= _SAME_WITHIN_PX

    groups: list[list[CheckedDefect]] = []
    for name, defect in sorted(found, key=lambda each: (not CHECK_KINDS[each[0]].knows_edges, -each[1].size)):
        for group in groups:
            check, lead = group[0]
            if check != name and not CHECK_KINDS[check].finds_bands and lead.kind != "size" and inside(defect, lead):
                group.append((name, defect))
                break
        else:
            groups.append([(name, defect)])
    return groups
