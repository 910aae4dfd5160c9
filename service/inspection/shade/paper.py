"""The shade paper's own rule: one histogram in the golden sample's eigenspace, compared by NCC."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.recipe import Header
from kernels.eigenspace import Histogram, Moments, ncc
from service.inspection.check import Arrays, CheckSettings, ThresholdRule
from service.inspection.part.colour_map import colour_map
from service.inspection.part.part import Part
from service.inspection.shade.features import Eigenspace, count_features
from service.inspection.shade.words import shift_words
from service.verdict import CheckResult

VARIANCE_KEPT = 0.95
_REACH = 4  # standard deviations that the grid covers each way
_MOST_CELLS = 2**17
_PIXELS_PER_CELL = 8  # at least, or NCC would mostly measure sampling noise
_LEAST_THRESHOLD = 0.1  # another product correlates at about 0, and must not pass however much the good parts vary
_LEAST_RANGE = 1e-6  # of NCC, for training parts that are copies of one another


class Settings(CheckSettings):
    """The [checks.shade] table of a recipe whose method is `paper`."""

    window: Literal[3, 5, 7, 9] = Field(description="of the LCV; teach again to change it")
    golden_sample: str = Field(description="the training part most like the others")
    threshold_rule: ThresholdRule = Field(description="range: T = 1 - gamma R; sigma: T = mean - gamma sd")
    gamma: PositiveFloat


def grid(found: Moments) -> Arrays:
    """Equal bins in every kept eigenchannel: a grey level wide, or as fine as the number of cells allows."""
    space = Eigenspace.of(found.mean, found.covariance)
    kept = space.kept(VARIANCE_KEPT)
    cells = max(min(_MOST_CELLS, found.pixels / _PIXELS_PER_CELL), 3**kept)
    spans, width = 2 * _REACH * np.sqrt(space.variances[:kept]), 1.0
    while (shape := np.maximum(np.ceil(spans / width), 3)).prod() > cells:
        width *= 1.05
    axes = space.axes[:kept] / width
    to_bins = np.column_stack([axes, shape / 2 - axes @ space.mean])
    return {"to_bins": to_bins, "shape": shape.astype(np.int64), "bin_width": np.array(width)}


def histograms(part: Part, window: int, grids: Sequence[Arrays]) -> list[np.ndarray]:
    counters = [Histogram(each["to_bins"], each["shape"]) for each in grids]
    count_features(part, window, counters)
    return [counter.counts for counter in counters]


def threshold(good_ncc: np.ndarray, rule: ThresholdRule, gamma: float) -> float:
    found = 1 - gamma * (1 - good_ncc.min()) if rule == "range" else good_ncc.mean() - gamma * good_ncc.std(ddof=1)
    return float(np.clip(found, _LEAST_THRESHOLD, 1 - _LEAST_RANGE))


def score(part: Part, settings: Settings, arrays: Arrays, header: Header) -> CheckResult:
    likeness = ncc(arrays["histogram"], histograms(part, settings.window, [arrays])[0])
    limit = threshold(arrays["good_ncc"], settings.threshold_rule, settings.gamma)
    shift = colour_map(part).mean - arrays["colour"]
    measures = {"ncc": round(likeness, 5), "threshold": round(limit, 5), "shift": shift.round(2).tolist()}
    worst = max(1 - likeness, 0) / (1 - limit) * settings.sensitivity
    return CheckResult.of([], worst, measures=measures, words=shift_words(shift))
