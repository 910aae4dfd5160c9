"""The shade paper's own rule: one histogram in the golden sample's eigenspace, compared by NCC."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.errors import InputError
from config.files import Table
from kernels.eigenspace import Histogram, Moments, ncc
from service.inspection.check import Arrays, Lesson, ThresholdRule
from service.inspection.part.part import Part
from service.inspection.shade.features import Eigenspace, bands, part_moments
from service.verdict import CheckResult

VARIANCE_KEPT = 0.95
_GAMMA = {"range": 1.2, "sigma": 3.0}
_CANDIDATES = 20  # for the golden sample; every part votes, so the cost grows with their number and not its square
_REACH = 4  # standard deviations that the grid covers each way
_MOST_CELLS = 2**17
_PIXELS_PER_CELL = 8  # at least, or NCC would mostly measure sampling noise
_LEAST_THRESHOLD = 0.1  # another product correlates at about 0, and must not pass however much the good parts vary
_LEAST_RANGE = 1e-6  # of NCC, for training parts that are copies of one another


class Settings(Table):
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
    for band in bands(part, window):
        for counter in counters:
            counter.add(band)
    return [counter.counts for counter in counters]


def teach(lesson: Lesson) -> tuple[Settings, Arrays]:
    count, window = len(lesson.names), lesson.window
    candidates = np.linspace(0, count - 1, min(count, _CANDIDATES)).round().astype(int).tolist()
    references = []
    for part in map(lesson.part, lesson.track(candidates, "Finding eigenspaces")):
        reference = grid(part_moments(part, window))
        references.append(reference | {"histogram": histograms(part, window, [reference])[0]})
    try:
        votes = np.array([
            [ncc(r["histogram"], own) for r, own in zip(references, histograms(part, window, references), strict=True)]
            for part in lesson.parts("Voting for the golden sample")
        ])  # fmt: skip
    except ValueError as error:
        raise InputError(f"shade cannot be taught from these parts: {error}") from None
    winner = int(votes.sum(0).argmax())
    golden, rule = candidates[winner], lesson.threshold_rule
    settings = Settings.model_validate(
        {"window": window, "golden_sample": lesson.names[golden], "threshold_rule": rule, "gamma": _GAMMA[rule]}
    )
    return settings, references[winner] | {"good_ncc": np.delete(votes[:, winner], golden)}


def threshold(good_ncc: np.ndarray, rule: ThresholdRule, gamma: float) -> float:
    found = 1 - gamma * (1 - good_ncc.min()) if rule == "range" else good_ncc.mean() - gamma * good_ncc.std(ddof=1)
    return float(np.clip(found, _LEAST_THRESHOLD, 1 - _LEAST_RANGE))


def score(part: Part, settings: Settings, arrays: Arrays) -> CheckResult:
    likeness = ncc(arrays["histogram"], histograms(part, settings.window, [arrays])[0])
    limit = threshold(arrays["good_ncc"], settings.threshold_rule, settings.gamma)
    return CheckResult(max(1 - likeness, 0) / (1 - limit), {"ncc": round(likeness, 5), "threshold": round(limit, 5)})
