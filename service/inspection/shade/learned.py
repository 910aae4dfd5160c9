"""Shade learned from all the good parts: how far a tile lies from its face, given the ways in which good ones vary."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.recipe import Header
from service.inspection.check import Arrays, CheckSettings, within
from service.inspection.part.colour_map import colour_map
from service.inspection.part.part import Part
from service.inspection.shade import against_print
from service.inspection.shade.features import Eigenspace
from service.inspection.shade.formulas import FORMULAS, Formula
from service.inspection.shade.summary import TONES, delta_e, describe, summarise, tones
from service.inspection.shade.uneven import unevenness
from service.verdict import CheckResult, Defect, Trend, highest

_GRAIN_IN_TOLERANCE = 0.5  # a tolerance is for colour; grain counts only enough to keep another product out


class Settings(CheckSettings):
    """The [checks.shade] table of a recipe whose method is `learned`."""

    window: Literal[3, 5, 7, 9] = Field(description="of the LCV; teach again to change it")
    limit: PositiveFloat = Field(description="the greatest distance from the good parts that passes")
    uneven_limit: PositiveFloat = Field(description="the same for a slope or a band within one tile")
    tolerance_delta_e: PositiveFloat | None = Field(
        None, examples=[1.0], description="in place of limit: the greatest colour difference that passes"
    )
    class_width_delta_e: PositiveFloat | None = Field(
        None, examples=[1.5], description="in place of limit: a class takes tiles within half of this"
    )
    delta_e_formula: Formula = Field("cie76", description="for those two: cie76, ciede2000, cmc (2:1) or cmc-1-1")
    classes: dict[Annotated[int, Field(ge=1, le=99)], str] | None = None

    @property
    def allowed_delta_e(self) -> float | None:
        return min(filter(None, (self.tolerance_delta_e, (self.class_width_delta_e or 0) / 2)), default=None)


@dataclass(frozen=True, slots=True)
class Seen:
    """A part's shade. Against a design, its summary and its cells are differences from that."""

    summary: np.ndarray
    colours: np.ndarray  # (TONES, 3): its own CIELAB
    cells: np.ndarray  # see `ColourMap`


def see(part: Part, by_print: bool, window: int, space: Eigenspace) -> Seen:
    if not by_print:
        summary = summarise(part, window, space)
        return Seen(summary, tones(summary), colour_map(part).cells)
    summary, expected = against_print.summarise(part, window, space)
    return Seen(summary, expected + tones(summary), against_print.difference_cells(part))


def eigenspace_of(arrays: Arrays) -> Eigenspace:
    return Eigenspace(arrays["mean"], arrays["axes"], arrays["variances"])


def _delta_e_by(settings: Settings, difference: np.ndarray, wanted: np.ndarray) -> float:
    """The root mean square over the tones, by the plant's formula."""
    return float(np.sqrt(np.mean(FORMULAS[settings.delta_e_formula](wanted, wanted + tones(difference)) ** 2)))


def _departures(
    differences: np.ndarray, wanted: list[np.ndarray], settings: Settings, whiten: np.ndarray
) -> np.ndarray:
    """For each difference from a reference, whose tones are `wanted`, a vector whose length is the score."""
    if not (allowed := settings.allowed_delta_e):
        return np.einsum("nij,nj->ni", whiten, differences) / settings.limit
    stretches = [
        [_delta_e_by(settings, *pair) / max(delta_e(pair[0]), 1e-9)] for pair in zip(differences, wanted, strict=True)
    ]
    return differences * np.where(np.arange(differences.shape[1]) < 3 * TONES, stretches, _GRAIN_IN_TOLERANCE) / allowed


def score(part: Part, settings: Settings, arrays: Arrays, header: Header) -> CheckResult:
    """Against the design where that holds enough of the part, and otherwise against the good parts' own colours."""
    printed, by_print = part.printed, bool(arrays.get("by_print"))
    if printed and by_print:
        if printed.unknown > against_print.MOST_UNKNOWN:
            arrays, by_print = within("unknown", arrays), False
        if printed.is_foreign or not arrays:
            return printed.refusal()
    seen = see(part, by_print and bool(printed), settings.window, eigenspace_of(arrays))
    # An earlier recipe has a reference and a picture for each face, where a newer one has the design.
    sheet, cells = printed.sheet if printed else -1, seen.cells
    if not len(candidates := np.flatnonzero(np.isin(arrays["sheets"], (sheet, -1)))):
        if printed:
            return replace(printed, sheet=-1).refusal()
        candidates = np.arange(len(arrays["sheets"]))
    if printed and f"cells{sheet}" in arrays:
        cells = cells - np.rot90(arrays[f"cells{sheet}"], -printed.turns)

    differences = seen.summary - arrays["centres"][candidates]
    wanted = [seen.colours - tones(difference) for difference in differences]
    departures = _departures(differences, wanted, settings, arrays["whiten"][candidates]) * settings.sensitivity
    if sheet >= 0 and "sureness" in arrays and not settings.allowed_delta_e:
        departures *= arrays["sureness"][sheet]
    best = int(np.linalg.norm(departures, axis=1).argmin())
    difference, shade_class = differences[best], int(arrays["classes"][candidates[best]])
    shift, worst = tones(difference).mean(0), float(np.linalg.norm(departures[best]))
    words = describe(difference, wanted[best])
    measures = {"shift": shift.round(2).tolist(), "delta_e": round(delta_e(difference), 2)}
    if shade_class:
        measures["class"] = (settings.classes or {}).get(shade_class, str(shade_class))
        words += f" against class {shade_class} ({measures['class']})"
    if settings.delta_e_formula != "cie76":
        measures[settings.delta_e_formula] = round(_delta_e_by(settings, difference, wanted[best]), 2)

    limit, defects = settings.uneven_limit, []
    uneven = unevenness(cells, arrays, limit, settings.allowed_delta_e)
    if (uneven_score := uneven.score * settings.sensitivity) > 1:
        box = part.box_of(uneven.shares)
        defects.append(Defect("patch", box, uneven_score, max(np.multiply(box[2:], header.scale).tolist())))
        words = f"{words}; {uneven.words}" if worst > 1 else uneven.words
    trend = None if defects else Trend(shade_class, tuple(shift.tolist()), tuple(departures[best].round(4).tolist()))
    worst = highest(worst, uneven_score)  # no grade forgives it
    return CheckResult.of(defects, worst, measures=measures, words=words, sorted_as=shade_class, trend=trend)
