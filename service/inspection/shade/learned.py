"""Shade learned from all the good parts: how far a tile lies from its face, given the ways in which good ones vary."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.recipe import Header
from service.inspection.check import Arrays, CheckSettings
from service.inspection.part.colour_map import colour_map
from service.inspection.part.part import Part
from service.inspection.part.prints import SAME_PRINT, recognise, signature
from service.inspection.shade.features import Eigenspace
from service.inspection.shade.summary import TONES, delta_e, describe, summarise, tones
from service.inspection.shade.uneven import unevenness
from service.verdict import CheckResult, Defect, Trend, highest

_GRAIN_IN_TOLERANCE = 0.5  # a tolerance is for colour; grain counts only enough to keep another product out


class Settings(CheckSettings):
    window: Literal[3, 5, 7, 9] = Field(description="of the LCV; teach again to change it")
    limit: PositiveFloat = Field(description="the greatest distance from the good parts that passes")
    uneven_limit: PositiveFloat = Field(description="the same for a slope or a band within one tile")
    tolerance_delta_e: PositiveFloat | None = Field(
        None, examples=[1.0], description="in place of limit: the greatest colour difference that passes"
    )
    class_width_delta_e: PositiveFloat | None = Field(
        None, examples=[1.5], description="in place of limit: a class takes tiles within half of this"
    )
    classes: dict[Annotated[int, Field(ge=1, le=99)], str] | None = None

    @property
    def allowed_delta_e(self) -> float | None:
        return min(filter(None, (self.tolerance_delta_e, (self.class_width_delta_e or 0) / 2)), default=None)


def _departures(differences: np.ndarray, settings: Settings, whiten: np.ndarray) -> np.ndarray:
    """For each difference from a reference, a vector whose length is the score."""
    if allowed := settings.allowed_delta_e:
        return differences * np.where(np.arange(differences.shape[1]) < 3 * TONES, 1, _GRAIN_IN_TOLERANCE) / allowed
    return np.einsum("nij,nj->ni", whiten, differences) / settings.limit


def score(part: Part, settings: Settings, arrays: Arrays, header: Header) -> CheckResult:
    encoding = header.encoding
    space = Eigenspace(arrays["mean"], arrays["axes"], arrays["variances"])
    summary, colours = summarise(part, settings.window, space, encoding), colour_map(part, encoding)
    print_, turns, likeness = recognise(signature(colours), arrays["templates"])
    own = np.flatnonzero((arrays["prints"] == print_) | (arrays["prints"] < 0))
    candidates = own if len(own) else np.arange(len(arrays["prints"]))
    departures = (
        _departures(summary - arrays["centres"][candidates], settings, arrays["whiten"][candidates])
        * settings.sensitivity
    )
    best = int(np.linalg.norm(departures, axis=1).argmin())
    reference, shade_class = arrays["centres"][candidates[best]], int(arrays["classes"][candidates[best]])

    difference = summary - reference
    shift, worst, words = (
        tones(difference).mean(0),
        float(np.linalg.norm(departures[best])),
        describe(difference, reference),
    )
    measures = {"shift": shift.round(2).tolist(), "delta_e": round(delta_e(difference), 2)}
    if shade_class:
        measures["class"] = (settings.classes or {}).get(shade_class, str(shade_class))
        words += f" against class {shade_class} ({measures['class']})"
    if not len(own):
        unlike = max((1 - likeness) / (1 - SAME_PRINT), 1.01)
        return CheckResult.of(
            [], max(worst, unlike), measures=measures, words=f"its print is none of the taught faces; {words}"
        )

    limit, defects = settings.uneven_limit, []
    uneven = unevenness(colours.cells, print_, turns, arrays, limit, settings.allowed_delta_e)
    if (uneven_score := uneven.score * settings.sensitivity) > 1:
        box = part.box_of(uneven.shares)
        defects.append(Defect("patch", box, uneven_score, max(np.multiply(box[2:], header.scale).tolist())))
        words = f"{words}; {uneven.words}" if worst > 1 else uneven.words
    trend = None if defects else Trend(shade_class, tuple(shift.tolist()), tuple(departures[best].round(4).tolist()))
    worst = highest(worst, uneven_score)  # no grade forgives it
    return CheckResult.of(defects, worst, measures=measures, words=words, sorted_as=shade_class, trend=trend)
