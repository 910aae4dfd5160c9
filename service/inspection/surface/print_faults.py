"""The faults of an inkjet print, which have limits of their own, and names for what the networks have found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from kernels.levelling import BLACK, LEVEL
from service.inspection.check import TrainingSet
from service.inspection.part.part import Part
from service.inspection.surface.nozzles import strongest_line
from service.inspection.surface.residual import Residual
from service.verdict import Box, CheckResult, Defect, boxes_meet, highest

_LEAST_NOZZLE_PERCENT, _LEAST_SMEAR, _LEAST_MISREGISTER = 1.2, 0.33, 0.08
_AMONG = 10  # each limit spends one in so many of the check's false rejects
_LONG_TAIL = (
    1.3  # on the limits of smear and register: the greatest of many values is not normal, nor is a shift in a plane
)
_SAME_LINE_PX = 12
_ALL_OVER = 3  # defects, from which they may be one fault of the whole print
_OWN_COLOUR = 0.45  # of a mark's strongest change, by which its channels differ if it is of one ink
_LEAST_DROP_PX = 6  # a smaller mark has too few pixels to tell its colour by
_WIPED = 0.35  # of the print's detail that a mark has lost, to be called a smear


def learn_print_limits(training_set: TrainingSet) -> dict[str, float]:
    """By their keys in the recipe."""
    found = []
    for part in training_set.parts("Measuring the printer"):
        residual = Residual.of(part)
        found.append((strongest_line(part).percent, residual.worst_smear().lost, residual.misregister()))
    lines, smears, shifts = np.transpose(found)
    return {
        "nozzle_limit": training_set.limit("print", lines, _LEAST_NOZZLE_PERCENT, _AMONG),
        "smear_limit": training_set.limit("print", _LONG_TAIL * smears, _LEAST_SMEAR, _AMONG),
        "register_limit": training_set.limit("print", _LONG_TAIL * shifts, _LEAST_MISREGISTER, _AMONG),
    }


@dataclass(frozen=True, slots=True)
class PrintFaults:
    """Finds nozzle lines, smears and shifted inks.

    The measures at which each fault scores 1.
    """

    nozzle: float
    smear: float
    register: float
    scale: np.ndarray  # of a pixel, across and along

    def added_to(self, result: CheckResult, part: Part) -> CheckResult:
        """`result` is what the networks have found."""
        residual = Residual.of(part)
        if (shifted := residual.misregister() / self.register) > 1:
            # It leaves a mark along every vein, and those are one fault.
            defects = result.defects if len(result.defects) < _ALL_OVER else []
            return CheckResult.of(defects, highest(result.score, shifted), words="an ink is out of register")
        defects, smear = [_named(defect, part) for defect in result.defects], residual.worst_smear()
        scores = [result.rest, shifted]
        if (smeared := smear.lost / self.smear) <= 1:
            scores.append(smeared)
        elif not any(boxes_meet(smear.box, defect.box, smear.window_px) for defect in defects):
            defects.append(Defect("patch", smear.box, smeared, float(max(smear.box[2:] * self.scale)), name="smear"))
        return self._with_nozzle_line(CheckResult.of(defects, highest(*scores), words=result.words), part)

    def _with_nozzle_line(self, result: CheckResult, part: Part) -> CheckResult:
        line = strongest_line(part)
        score, box = line.percent / self.nozzle, part.box_of(line.shares)
        if score <= 1 or _is_the_cameras(result.defects, box):
            return CheckResult.of(result.defects, highest(result.rest, score), words=result.words)
        nozzle = Defect("line", box, score, float(np.linalg.norm(box[2:] * self.scale)), name="nozzle line")
        axis = int(np.ptp(line.shares, axis=0).argmin())

        def is_on_it(defect: Defect) -> bool:
            middle = part.shares_of(np.add([defect.box[:2]], np.divide(defect.box[2:], 2)))[0, axis]
            return bool(abs(middle - line.shares[:, axis].mean()) * min(part.pixels.shape[:2]) < _SAME_LINE_PX)

        others = [each for each in result.defects if not is_on_it(each)]
        return CheckResult.of([nozzle, *others], result.rest, words=result.words)


def _is_the_cameras(defects: Sequence[Defect], line: Box) -> bool:
    """Whether what seemed a line along the tile's side runs down the scan's columns, as dirt on the lens does."""
    left, _, width, height = line
    narrower = (each.box for each in defects if each.kind == "line" and each.box[2] < width / 2)
    return sum(box[3] for box in narrower if left - width < box[0] < left + 2 * width) > 0.6 * height > width


def _named(defect: Defect, part: Part) -> Defect:
    """A smear has lost the print's detail, and an ink drop is a round mark with a colour of its own."""
    assert part.printed is not None
    x, y, width, height = defect.box
    left, top = x - part.origin[0], y - part.origin[1]
    box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    step = max(width, height) // 128 + 1
    change = np.atleast_3d(part.levelled.pixels[box][::step, ::step]).astype(np.float32) - LEVEL
    expected = part.printed.expected[box][::step, ::step].astype(np.float32)
    if min(width, height) > 12:
        light = np.log(expected[..., 1] + BLACK)
        detail = (light - cv2.blur(light, (15, 15))) * expected[..., 3] / 255 * (LEVEL + BLACK)
        lost = -float(np.vdot(detail, change.mean(2)))
        if lost > _WIPED * np.vdot(detail, detail) and lost > 0.4 * np.linalg.norm(detail) * np.linalg.norm(
            change.mean(2)
        ):
            return replace(defect, name="smear")
    mean = change.mean((0, 1))
    is_round = defect.kind != "line" and min(width, height) >= _LEAST_DROP_PX
    if is_round and mean.min() < 0 and np.ptp(mean) > _OWN_COLOUR * np.abs(mean).max() > 1:
        return replace(defect, name="ink drop")
    return defect
