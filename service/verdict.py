"""What is decided about a part. These types cross every boundary; adapters only format them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from config.checks import CHECK_KINDS, SHADE_CHECK, SIZE_CHECK

Box = tuple[int, int, int, int]  # x, y, width, height in the scan's pixels

_MOST_TOLD = 3  # defects, in the words of a verdict


class Reason(IntEnum):
    """Why a part is a reject: a check, or a cause for which it was not inspected. The values are the PLC's codes."""

    vars().update({name.upper(): kind.code for name, kind in CHECK_KINDS.items()})
    LATE = 50
    OVERLOAD = 51
    ROWS_LOST = 52
    NOT_WHOLE = 53
    INSPECTION_FAILED = 54
    NOT_READY = 55
    TEACHING = 56
    NO_MATCH = 57

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def words(self) -> str:
        """For an operator."""
        return _WORDS[self]


_WORDS = {
    **{Reason(kind.code): kind.words for kind in CHECK_KINDS.values()},
    Reason.LATE: "no result in time",
    Reason.OVERLOAD: "parts came too fast",
    Reason.ROWS_LOST: "image incomplete",
    Reason.NOT_WHOLE: "not one whole part",
    Reason.INSPECTION_FAILED: "inspection failed",
    Reason.NOT_READY: "line not ready",
    Reason.TEACHING: "taken for teaching",
    Reason.NO_MATCH: "no PLC number",
}


def was_inspected(code: int) -> bool:
    """From a part's code, which is 0 for a pass. One that was not inspected is worth sending round again."""
    return code < Reason.LATE


def code_of(fields: Mapping[str, Any]) -> int:
    """The code of a part as the log or the records give it."""
    return Reason[fields["reasons"][0].upper()].value if fields["reasons"] else 0


def boxes_meet(one: Box, other: Box, within_px: int = 0) -> bool:
    return all(
        max(one[axis], other[axis]) - min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) < within_px
        for axis in (0, 1)
    )


@dataclass(frozen=True, slots=True)
class Defect:
    """One fault on a part, with its place and its size."""

    kind: str
    box: Box
    score: float
    size: float  # its longest extent; for the kind "size", how far the part is off
    grade: int = 0  # 1 or 2 if the recipe allows it
    place: tuple[float, float] = 0.5, 0.5  # of its middle, as shares of the part: across, then along
    name: str = ""  # what it is taken to be, where that is known


@dataclass(frozen=True, slots=True)
class Streak:
    """Columns of a scan down which a defect runs."""

    first: int  # column
    last: int
    off_part: bool  # it shows on the belt too


@dataclass(frozen=True, slots=True)
class Trend:
    """How a part's shade departs from its reference, for the hub's monitors."""

    reference: int  # the nearest class, or 0
    shift: tuple[float, ...]  # CIELAB
    vector: tuple[float, ...]  # its length is the part's colour score


@dataclass(frozen=True, slots=True)
class Focus:
    """A scan's blur beyond that of the taught ones, and its recipe's limits, for the hub's monitor."""

    blur_px: float
    alarm_px: float
    limit_px: float


def highest(*scores: float) -> float:
    """NaN if any is, which `max` would drop."""
    return math.nan if any(map(math.isnan, scores)) else max(scores)


@dataclass(frozen=True, slots=True)
class CheckResult:
    """What one check found in one part."""

    score: float  # 1.0 is the limit
    measures: dict[str, Any] = field(default_factory=dict)
    defects: tuple[Defect, ...] = ()
    words: str = ""  # what was found, for people
    sorted_as: int = 0  # the class that this check puts the part in
    trend: Trend | None = None
    rest: float = 0.0  # the score apart from the listed defects

    @classmethod
    def of(cls, defects: Iterable[Defect], rest: float, **fields: Any) -> CheckResult:
        listed = tuple(defects)
        return cls(highest(rest, *(defect.score for defect in listed)), defects=listed, rest=rest, **fields)


@dataclass(frozen=True, slots=True)
class Judgement:
    """Either every check's result, or why the part was not inspected."""

    checks: dict[str, CheckResult] = field(default_factory=dict)
    not_inspected: Reason | None = None
    detail: str = ""
    ms: float = 0.0
    size_unit: str = "px"
    streaks: tuple[Streak, ...] = ()
    focus: Focus | None = None

    @classmethod
    def refused(cls, reason: Reason, detail: str) -> Judgement:
        return cls(not_inspected=reason, detail=detail)

    @property
    def reasons(self) -> list[Reason]:
        """The highest score first. Only a part with none passes."""
        if self.not_inspected or self.score is None:
            return [self.not_inspected or Reason.INSPECTION_FAILED]
        ranked = sorted(self.checks, key=lambda name: -self.checks[name].score)
        return [Reason[name.upper()] for name in ranked if self.checks[name].score > 1]

    @property
    def code(self) -> int:
        """As the PLC gets it: 0 for a pass."""
        return next((reason.value for reason in self.reasons), 0)

    @property
    def passed(self) -> bool:
        return not self.reasons

    @property
    def inspected(self) -> bool:
        return was_inspected(self.code)

    @property
    def score(self) -> float | None:
        scores = [result.score for result in self.checks.values()]
        return max(scores) if scores and all(map(math.isfinite, scores)) else None

    @property
    def defects(self) -> list[tuple[str, Defect]]:
        """Each with its check, the highest score first."""
        found = ((name, defect) for name, result in self.checks.items() for defect in result.defects)
        return sorted(found, key=lambda each: -each[1].score)

    @property
    def grade(self) -> int:
        return max([1, *(defect.grade for _, defect in self.defects)]) if self.passed else 0

    @property
    def shade_class(self) -> int:
        return self._class_by(SHADE_CHECK)

    @property
    def calibre_class(self) -> int:
        return self._class_by(SIZE_CHECK)

    def _class_by(self, check: str) -> int:
        """A reject has none."""
        return self.checks[check].sorted_as if check in self.checks and self.passed else 0

    @property
    def explanation(self) -> str:
        telling = (r for r in self.checks.values() if r.score > 1 or any(defect.grade == 2 for defect in r.defects))
        words = list(dict.fromkeys(result.words for result in telling if result.words))
        marks = (defect for name, defect in self.defects if not CHECK_KINDS[name].finds_bands)
        faults = [defect for defect in marks if defect.kind != "size" and defect.grade != 1]
        words += [
            f"{defect.name or defect.kind} of {defect.size:.1f} {self.size_unit}" for defect in faults[:_MOST_TOLD]
        ]
        if len(faults) > _MOST_TOLD:
            words.append(f"and {len(faults) - _MOST_TOLD} more")
        return self.detail or "; ".join(words)

    def fields(self) -> dict[str, Any]:
        """As `inspect --json` and the log give it."""
        defects = [
            {"check": name, "kind": defect.kind, "box": list(defect.box), "score": _rounded(defect.score)}
            | {f"size_{self.size_unit}": round(defect.size, 2), "grade": defect.grade, "place": list(defect.place)}
            | ({"name": defect.name} if defect.name else {})
            for name, defect in self.defects
        ]
        return {
            "verdict": "pass" if self.passed else "reject",
            "reasons": [reason.label for reason in self.reasons],
            "score": _rounded(self.score),
            "grade": self.grade,
            "shade_class": self.shade_class,
            "calibre_class": self.calibre_class,
            "ms": round(self.ms, 2),
            "checks": {
                name: {"score": _rounded(result.score), **result.measures}
                | ({"words": result.words} if result.words else {})
                for name, result in self.checks.items()
            },
            "defects": defects,
            "detail": self.explanation,
        }


def _rounded(score: float | None) -> float | None:
    """Upwards, so that a score over the limit never reads 1.0."""
    return math.ceil(score * 10_000) / 10_000 if score is not None and math.isfinite(score) else None


@dataclass(frozen=True, slots=True)
class RecipeRef:
    """Which version of which recipe a part is judged by."""

    number: int
    version: str
    name: str = ""
    blind: tuple[str, ...] = ()  # the plain faults that its proof missed


@dataclass(frozen=True, slots=True)
class Verdict:
    """The final word on one part: a judgement, with the part's id and all that was in force when it came."""

    part: int
    recipe: RecipeRef
    last_row_at: float  # seconds on the monotonic clock
    judgement: Judgement
    plc_number: int = 0
    lot: str = ""
    calibration: str = ""  # its version

    def fields(self, now: float) -> dict[str, Any]:
        """As the log and the publisher give it."""
        fields = self.judgement.fields()
        return {
            "id": self.part,
            **fields,
            "scores": {name: check["score"] for name, check in fields["checks"].items()},
            "recipe": self.recipe.number,
            "recipe_version": self.recipe.version,
            "lot": self.lot,
            "plc_number": self.plc_number,
            "age_ms": round((now - self.last_row_at) * 1000, 1),
        }
