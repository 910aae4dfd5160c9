"""The texture check: the slate paper's rules, with its constants or with limits learned from the good parts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header
from kernels.lbp import BLOCK, CONTRAST_BINS, contrast_and_gradient
from kernels.sections import segment
from service.inspection.boxes import defects_in
from service.inspection.check import Arrays, Check, CheckSettings, TrainingSet
from service.inspection.limits import tidy
from service.inspection.part.locating import NotWhole
from service.inspection.part.part import Part
from service.inspection.texture.measures import Blocks
from service.verdict import CheckResult, highest

_RIM_PX = 2  # a pixel that is partly belt, and its neighbour, whose LBP reads it
_EDGE_QUANTILE = 0.999
_LEAST_EDGE_GRADIENT = 8  # a step of two grey levels
_MEASURES = 7


class Segmenting(CheckSettings):
    """The settings of the split and merge."""

    split_ratio: float = Field(ge=0, description="the paper's X: a block splits when max MKS > X min MKS")
    merge_limit: PositiveFloat = Field(description="the paper's Y: regions merge while their importance is within it")
    edge_gradient: PositiveFloat = Field(description="a greater Sobel magnitude is an edge")


class Settings(Segmenting):
    """The [checks.texture] table of a recipe."""

    usual_grey: float = Field(description="the mean of the good parts")
    darkest: float = Field(description="the lowest mean grey of a region")
    lightest: float | None = None
    step: PositiveFloat = Field(description="grey levels between two regions of one section")
    region_edges: PositiveFloat | None = Field(None, description="the share of edge pixels in a region")
    local_edges: PositiveFloat | None = Field(None, description="the share of edge pixels in 48 x 48")
    patch: PositiveFloat | None = Field(None, description="grey levels between 48 x 48 pixels and the part's median")
    spot: PositiveFloat | None = Field(None, description="grey levels between 4 x 4 pixels and those around them")
    spectrum: PositiveFloat = Field(description="MKS between the whole part and the good ones: another product")


_RULES: dict[str, Callable[[Blocks], np.ndarray]] = {
    "step": Blocks.step,
    "region_edges": Blocks.region_edges,
    "local_edges": Blocks.local_edges,
    "patch": Blocks.patch,
    "spot": Blocks.spot,
}
_PAPER_LIMITS = {"darkest": 100, "step": 20, "region_edges": 0.1}
# The least limits of the learned rules. Grey levels are shares of the mean: mild shading is no defect.
_FLOORS = {"grey": 0.08, "step": 0.07, "patch": 0.07, "spot": 0.07}
_LEAST_EDGES, _LEAST_SPECTRUM = 0.03, 0.4


def _blocks(part: Part, how: Segmenting, contrast_edges: np.ndarray) -> Blocks:
    mask = part.mask(_RIM_PX)
    found = segment(part.grey, mask, contrast_edges, how.edge_gradient, how.split_ratio, how.merge_limit)
    if not found.pixels.any():
        raise NotWhole("nothing of the part is left inside its rim")
    return Blocks(part.grey, mask, found)


def _spectrum(blocks: Blocks) -> np.ndarray:
    return blocks.found.spectrum / blocks.found.spectrum.sum()


def _learn_units(training_set: TrainingSet) -> tuple[np.ndarray, float]:
    """Contrast bins that are equally full, and the edge threshold. The paper gives neither."""
    edges, gradients = [], []
    for part in training_set.parts("Learning the grain"):
        middle = slice(max(len(part.grey) // 2 - 128, 0), len(part.grey) // 2 + 128)
        contrast, gradient = (
            plane[part.mask(_RIM_PX)[middle] > 0] for plane in contrast_and_gradient(part.grey[middle])
        )
        if len(contrast):
            edges.append(np.quantile(contrast, np.arange(1, CONTRAST_BINS) / CONTRAST_BINS))
            gradients.append(np.quantile(gradient, _EDGE_QUANTILE))
    return np.median(edges, axis=0), tidy(max(float(np.median(gradients)), _LEAST_EDGE_GRADIENT))


class Texture(Check):
    """Judges a slate's paint by its regions of texture and tone."""

    settings = Settings
    finds_marks = True
    plain_faults = "crack", "spot"
    limits = *_RULES, "darkest", "lightest", "spectrum"

    @staticmethod
    def origin(limit: str, settings: dict[str, Any]) -> float:
        return settings["usual_grey"] if limit in ("darkest", "lightest") else 0.0

    @staticmethod
    def teach(training_set: TrainingSet) -> tuple[Table, Arrays]:
        paper = training_set.header.method == "paper"
        contrast_edges, gradient = _learn_units(training_set)
        # LBP cannot see a change of grey, so at the paper's ratio a section may stay whole over a dark patch.
        how = Segmenting(split_ratio=1.1 if paper else 1.0, merge_limit=0.75, edge_gradient=gradient)
        rules = [] if paper else ["step", "local_edges", "patch", "spot"]
        greys, spectra, peaks = [], [], []
        for part in training_set.parts("Learning the texture"):
            blocks = _blocks(part, how, contrast_edges)
            greys.append((blocks.mean_grey, blocks.region_grey.min(), blocks.region_grey.max()))
            spectra.append(_spectrum(blocks))
            peaks.append([_RULES[name](blocks).max() for name in rules])

        means, darkest, lightest = np.transpose(greys)
        usual, count, spectrum = float(np.median(means)), len(spectra), np.mean(spectra, axis=0)
        held_out = np.abs(spectra - spectrum).sum(1) * count / (count - 1)
        limits: dict[str, float] = {"spectrum": training_set.limit("texture", held_out, _LEAST_SPECTRUM, _MEASURES)}
        if paper:
            limits |= _PAPER_LIMITS
        else:
            floors = {name: max(share * usual, 1) for name, share in _FLOORS.items()} | {"local_edges": _LEAST_EDGES}
            limits["darkest"] = tidy(
                usual - training_set.limit("grey level", usual - darkest, floors["grey"], _MEASURES)
            )
            limits["lightest"] = tidy(
                usual + training_set.limit("grey level", lightest - usual, floors["grey"], _MEASURES)
            )
            for name, values in zip(rules, np.transpose(peaks), strict=True):
                limits[name] = training_set.limit("surface", values, floors[name], _MEASURES)
        settings = Settings(**how.model_dump(), usual_grey=tidy(usual), **limits)
        return settings, {"contrast_edges": contrast_edges, "spectrum": spectrum}

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._settings, self._contrast_edges, self._spectrum = settings, arrays["contrast_edges"], arrays["spectrum"]
        self._scale = np.array(header.scale)

    def score(self, part: Part) -> CheckResult:
        settings = self._settings
        blocks = _blocks(part, settings, self._contrast_edges)
        maps = {name: rule(blocks) / limit for name, rule in _RULES.items() if (limit := getattr(settings, name))}
        for name, limit, sign in ("darkest", settings.darkest, -1), ("lightest", settings.lightest, 1):
            if limit is not None:  # 0 at the usual grey, and 1 at the limit
                room = max(abs(limit - settings.usual_grey), 1)
                maps[name] = (1 + sign * (blocks.region_grey - limit) / room) * blocks.on_part
        scores = {name: float(values.max()) for name, values in maps.items()}
        scores["spectrum"] = float(np.abs(_spectrum(blocks) - self._spectrum).sum() / settings.spectrum)
        worst = max(scores, key=scores.__getitem__)
        combined = np.max(list(maps.values()), axis=0) * settings.sensitivity
        defects, rest = defects_in(combined, BLOCK, part, self._scale, part.grey)
        unlike = scores["spectrum"] * settings.sensitivity
        words = "its whole texture is unlike that of the good parts" if unlike > 1 else ""
        measures = {"rule": worst, "grey": round(blocks.mean_grey, 1)}
        return CheckResult.of(defects, highest(rest, unlike), measures=measures, words=words)


CHECK = Texture
