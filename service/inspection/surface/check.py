"""The surface check."""

import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header
from service.inspection.boxes import defects_in
from service.inspection.check import Arrays, Check, CheckSettings, Lesson
from service.inspection.part.part import Part
from service.inspection.surface import teaching
from service.inspection.surface.face import CELL
from service.inspection.surface.features import features_of
from service.inspection.surface.fixed_print import FixedPrints
from service.inspection.surface.reading import Judge, Reader
from service.verdict import CheckResult, highest

_AT_ONCE = 4096  # cells: the networks' sums for so many stay in cache


class Settings(CheckSettings):
    limit: PositiveFloat = Field(description="the evidence of a fault, above that of a usual good part, that rejects")
    grain_limit: PositiveFloat = Field(1.0, description="how unlike the good parts' the whole surface may be")


class Surface(Check):
    settings = Settings
    default_for = "tile", "slate"
    in_papers = False
    finds_marks = True
    plain_faults = "crack", "spot"
    limits = "limit", "grain_limit"

    @staticmethod
    def teach(lesson: Lesson) -> tuple[Table, Arrays]:
        limit, arrays = teaching.teach(lesson)
        return Settings(limit=limit), arrays

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._reader, self._judge = Reader(FixedPrints(arrays), bool(arrays["in_colour"])), Judge.of(arrays)
        self._settings, self._grain, self._grain_room = settings, arrays["grain"], arrays["grain_room"]
        self._scale = np.array(header.scale)

    def score(self, part: Part) -> CheckResult:
        settings, face = self._settings, self._reader.face(part)
        features = features_of(face)
        table = features.table.reshape(len(features.table), -1)
        runs = (table[:, start : start + _AT_ONCE] for start in range(0, table.shape[1], _AT_ONCE))
        evidence = np.concatenate([self._judge.evidence(run).max(0) for run in runs]).reshape(features.on_part.shape)
        ratio = evidence / settings.limit
        # Under the limit it tails off towards 0 and does not cross it, and keeps the order of the parts.
        scores = (
            np.where(ratio > 1, ratio, 1 / (2 - np.minimum(ratio, 1)) ** 2) * settings.sensitivity * features.on_part
        )
        defects, rest = defects_in(scores, CELL, part, self._scale, face.light)

        grain = float((np.abs(features.spreads - self._grain) / self._grain_room).max())
        grain *= settings.sensitivity / settings.grain_limit
        if grain <= 1:
            return CheckResult.of(defects, rest)
        # Detail is judged against the part's own, so this is what sees a fault over the whole face.
        words = "its whole surface is unlike that of the good parts" * all(grain > d.score for d in defects)
        return CheckResult.of(defects, highest(rest, grain), words=words)
