"""The surface check."""

from dataclasses import replace

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header
from service.inspection.boxes import defects_in
from service.inspection.check import FOLDS, Arrays, Check, CheckSettings, TrainingSet, prefixed, within
from service.inspection.part.part import Part
from service.inspection.part.printed import LEAST_KNOWN
from service.inspection.print.slips import realigned
from service.inspection.surface import teaching
from service.inspection.surface.log_image import CELL
from service.inspection.surface.print_faults import PrintFaults, learn_print_limits
from service.inspection.surface.reading import RIM_PX, Detector
from service.verdict import CheckResult, highest

_WHOLE = 0.5  # of a part, that a detector must judge for the part's grain to count
_LEAST_UNKNOWN = 0.005  # of a tile, on average, that the second detector is taken to judge


class Settings(CheckSettings):
    """The [checks.surface] table of a recipe."""

    limit: PositiveFloat = Field(description="the evidence of a fault, above that of a usual good part, that rejects")
    grain_limit: PositiveFloat = Field(1.0, description="how unlike the good parts' the whole surface may be")
    nozzle_limit: PositiveFloat | None = Field(None, description="the contrast of a line through the tile, in percent")
    smear_limit: PositiveFloat | None = Field(None, description="the share of the print's detail that a patch may lose")
    register_limit: PositiveFloat | None = Field(
        None, description="how much the tile may look like a shifted ink, of 1"
    )


class Surface(Check):
    """Finds cracks, spots and stains on a part's face.

    One detector judges a part with its print taken away. Another judges, as it is, what the design does not hold.
    """

    settings = Settings
    in_papers = False
    finds_marks = True
    uses_print = "learned", "paper"
    plain_faults = "crack", "spot"
    limits = "limit", "grain_limit", "nozzle_limit", "smear_limit", "register_limit"

    @staticmethod
    def teach(training_set: TrainingSet) -> tuple[Table, Arrays]:
        if not training_set.part(0).printed:
            limit, arrays = teaching.teach(training_set, by_print=False)
            return Settings(limit=limit), arrays
        print_limits = learn_print_limits(training_set)
        limit, arrays = teaching.teach(training_set, by_print=True)
        runs_out, unknown = _unknown_print(training_set)
        if runs_out:
            # It judges only a little of each tile, so on whole tiles it may reject that much more often.
            aside = training_set.aside(1 / max(unknown, _LEAST_UNKNOWN))
            own_limit, general = teaching.teach(aside, by_print=False)
            arrays |= prefixed("unknown", general | {"scale": np.array(limit / own_limit)})
            training_set.findings["surface"] = replace(
                training_set.findings["surface"], where_unknown=aside.findings["surface"]
            )
            for fold in range(FOLDS):
                training_set.without_fold["surface"][fold] |= prefixed("unknown", aside.without_fold["surface"][fold])
        return Settings(limit=limit, **print_limits), arrays

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._by_print: Detector | None = Detector.of(arrays) if arrays.get("by_print") else None
        general = within("unknown", arrays) if self._by_print else arrays
        self._general = Detector.of(general) if general else None
        self._settings, self._scale = settings, np.array(header.scale)
        limits = settings.nozzle_limit, settings.smear_limit, settings.register_limit
        nozzle, smear, register = ((limit or np.inf) / settings.sensitivity for limit in limits)
        # A recipe of format 1 has none of them, and its print has no colour.
        self._print_faults = PrintFaults(nozzle, smear, register, self._scale) if any(limits) else None

    def score(self, part: Part) -> CheckResult:
        printed = part.printed
        if not (printed and self._by_print):
            detector = self._general or self._by_print
            assert detector is not None
            return self._judged(detector, part, None, is_whole=True)
        unknown = cv2.bitwise_and(cv2.inRange(printed.trust, 0, 0), part.mask(RIM_PX))
        has_unknown = bool(cv2.countNonZero(unknown))
        if printed.is_foreign or (has_unknown and not self._general):
            return printed.refusal()
        results = []
        if 1 - printed.unknown > LEAST_KNOWN:
            results.append(self._judged_by_print(self._by_print, part, printed.unknown < _WHOLE))
        else:
            unknown = part.mask(RIM_PX)
        if self._general and (has_unknown or not results):
            results.append(self._judged(self._general, part, unknown, printed.unknown >= _WHOLE))
        return CheckResult.of(
            [defect for result in results for defect in result.defects],
            highest(*(result.rest for result in results)),
            measures={"unknown_share": round(printed.unknown, 4)},
            words="; ".join(result.words for result in results if result.words),
        )

    def _judged_by_print(self, detector: Detector, part: Part, is_whole: bool) -> CheckResult:
        result = self._judged(detector, part.levelled, None, is_whole)
        if moved := realigned(part, [defect.box for defect in result.defects]):
            part, result = moved, self._judged(detector, moved.levelled, None, is_whole)
        return self._print_faults.added_to(result, part) if self._print_faults else result

    def _judged(self, detector: Detector, part: Part, only: np.ndarray | None, is_whole: bool) -> CheckResult:
        """`only` is nonzero for the pixels whose cells count."""
        settings, reading = self._settings, detector.read(part)
        ratio = reading.evidence / settings.limit
        # Under the limit it tails off towards 0 and does not cross it, and keeps the order of the parts.
        scores = np.where(ratio > 1, ratio, 1 / (2 - np.minimum(ratio, 1)) ** 2) * settings.sensitivity
        scores *= reading.on_part if only is None else _cells_with(only, scores.shape)
        defects, rest = defects_in(scores, CELL, part, self._scale, reading.light)

        grain = reading.grain * settings.sensitivity / settings.grain_limit
        if grain <= 1 or not is_whole:
            return CheckResult.of(defects, rest)
        # Detail is judged against the part's own, so this is what sees a fault over the whole face.
        words = "its whole surface is unlike that of the good parts" if all(grain > d.score for d in defects) else ""
        return CheckResult.of(defects, highest(rest, grain), words=words)


def _unknown_print(training_set: TrainingSet) -> tuple[bool, float]:
    """Whether tiles are to be expected that lie past the design, and the mean share of a tile that does."""
    runs_out, shares = False, []
    for part in training_set.parts("Finding the design's ends"):
        assert part.printed is not None
        runs_out = runs_out or part.printed.runs_out(part.mask(RIM_PX))
        if not part.printed.is_foreign:
            shares.append(part.printed.unknown)
    return runs_out, float(np.mean(shares))


def _cells_with(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.pad(pixels, [(0, cells * CELL - side) for cells, side in zip(shape, pixels.shape, strict=True)])
    return padded.reshape(shape[0], CELL, -1).max(1).reshape(*shape, CELL).any(2)


CHECK = Surface
