"""The surface check."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header
from service.inspection.boxes import defects_in
from service.inspection.check import FOLDS, Arrays, Check, CheckSettings, Lesson, prefixed, within
from service.inspection.part.part import Part
from service.inspection.print.printed import LEAST_KNOWN, TRUSTED
from service.inspection.print.slips import realigned
from service.inspection.print.trust import GUESSED_PX
from service.inspection.surface import teaching
from service.inspection.surface.face import CELL
from service.inspection.surface.print_faults import LEAST_NOZZLE_PERCENT, is_out_of_register, named, strongest_line
from service.inspection.surface.reading import RIM_PX, Detector
from service.verdict import Box, CheckResult, Defect, highest

_WHOLE = 0.5  # of a part, that a detector must judge for the part's grain to count
_NOZZLE_SHARE, _UNKNOWN_SHARE = 0.2, 2.0  # of the check's false rejects. The second detector judges little of few parts
_SAME_LINE_PX = 12
_ALL_OVER = 3  # defects, from which they may be one fault of the whole print


class Settings(CheckSettings):
    limit: PositiveFloat = Field(description="the evidence of a fault, above that of a usual good part, that rejects")
    grain_limit: PositiveFloat = Field(1.0, description="how unlike the good parts' the whole surface may be")
    nozzle_limit: PositiveFloat | None = Field(None, description="the contrast of a line through the tile, in percent")


class Surface(Check):
    """One detector judges a part with its print taken away. Another judges, as it is, what the design does not hold."""

    settings = Settings
    default_for = "tile", "slate"
    in_papers = False
    finds_marks = True
    uses_print = True
    plain_faults = "crack", "spot"
    limits = "limit", "grain_limit", "nozzle_limit"

    @staticmethod
    def teach(lesson: Lesson) -> tuple[Table, Arrays]:
        if not lesson.part(0).printed:
            limit, arrays = teaching.teach(lesson, by_print=False)
            return Settings(limit=limit), arrays
        lines, reaches_past = [], False
        for part in lesson.parts("Looking for nozzle lines"):
            lines.append(strongest_line(part).percent)
            reaches_past |= _reaches_past_the_design(part)
        nozzle_limit = lesson.limit("print", lines, LEAST_NOZZLE_PERCENT, round(1 / _NOZZLE_SHARE))
        limit, arrays = teaching.teach(lesson, by_print=True)
        if reaches_past:
            aside = lesson.aside(_UNKNOWN_SHARE)
            own_limit, general = teaching.teach(aside, by_print=False)
            arrays |= prefixed("unknown", general | {"scale": np.array(limit / own_limit)})
            for fold in range(FOLDS):
                lesson.without_fold["surface"][fold] |= prefixed("unknown", aside.without_fold["surface"][fold])
        return Settings(limit=limit, nozzle_limit=nozzle_limit), arrays

    def __init__(self, header: Header, settings: Settings, arrays: Arrays) -> None:
        self._by_print: Detector | None = Detector.of(arrays) if arrays.get("by_print") else None
        general = within("unknown", arrays) if self._by_print else arrays
        self._general = Detector.of(general) if general else None
        self._settings, self._scale = settings, np.array(header.scale)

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
            result = self._judged(self._by_print, part.levelled, None, printed.unknown < _WHOLE)
            if moved := realigned(part, [defect.box for defect in result.defects]):
                part, result = moved, self._judged(self._by_print, moved.levelled, None, printed.unknown < _WHOLE)
            results.append(self._with_print_faults(result, part))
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
        words = "its whole surface is unlike that of the good parts" * all(grain > d.score for d in defects)
        return CheckResult.of(defects, highest(rest, grain), words=words)

    def _with_print_faults(self, result: CheckResult, part: Part) -> CheckResult:
        if not (limit := self._settings.nozzle_limit):  # an earlier recipe, whose print has no colour
            return result
        if (result.rest > 1 or len(result.defects) >= _ALL_OVER) and is_out_of_register(part):
            return CheckResult.of([], result.score, words="an ink is out of register")
        defects, line = [named(defect, part) for defect in result.defects], strongest_line(part)
        if (score := line.percent / limit * self._settings.sensitivity) <= 1:
            return CheckResult.of(defects, highest(result.rest, score), words=result.words)
        box = part.box_of(line.shares)
        if _is_the_cameras(defects, box):
            return CheckResult.of(defects, highest(result.rest, score), words=result.words)
        nozzle = Defect("line", box, score, float(np.linalg.norm(box[2:] * self._scale)), name="nozzle line")
        axis = int(np.ptp(line.shares, axis=0).argmin())

        def is_on_it(defect: Defect) -> bool:
            middle = part.shares_of(np.add([defect.box[:2]], np.divide(defect.box[2:], 2)))[0, axis]
            return bool(abs(middle - line.shares[:, axis].mean()) * min(part.pixels.shape[:2]) < _SAME_LINE_PX)

        return CheckResult.of(
            [nozzle, *(each for each in defects if not is_on_it(each))], result.rest, words=result.words
        )


def _is_the_cameras(defects: list[Defect], line: Box) -> bool:
    """Whether what seemed a line along the tile's side runs down the scan's columns, as dirt on the lens does."""
    left, _, width, height = line
    narrower = (each.box for each in defects if each.kind == "line" and each.box[2] < width / 2)
    return sum(box[3] for box in narrower if left - width < box[0] < left + 2 * width) > 0.6 * height > width


def _cells_with(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.pad(pixels, [(0, cells * CELL - side) for cells, side in zip(shape, pixels.shape, strict=True)])
    return padded.reshape(shape[0], CELL, -1).max(1).reshape(*shape, CELL).any(2)


def _reaches_past_the_design(part: Part) -> bool:
    """By two thirds as far as the design is carried on, so that a tile which reaches past that is to be expected."""
    assert part.printed is not None
    guessed = cv2.bitwise_and(cv2.inRange(part.printed.trust, 0, TRUSTED - 1), part.mask(RIM_PX))
    return bool(cv2.erode(guessed, np.ones((GUESSED_PX * 2 // 3 + 1,) * 2, np.uint8)).any())
