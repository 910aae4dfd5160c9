"""The one function that judges a scan, for the command line and the workers alike."""

import math
import time
from dataclasses import replace

import numpy as np

from config.checks import CHECK_KINDS
from service.inspection.boxes import MOST_DEFECTS
from service.inspection.finder import find_part
from service.inspection.grading import grade
from service.inspection.part.locating import NotWhole
from service.inspection.part.part import Part
from service.inspection.recipe import Recipe
from service.inspection.streaks import find_streaks
from service.verdict import CheckResult, Judgement, Reason

_MOST_LOOKS = 3


def inspect(scan: np.ndarray, recipe: Recipe) -> Judgement:
    started = time.perf_counter()
    return replace(_judge(scan, recipe), ms=(time.perf_counter() - started) * 1000)


def _judge(scan: np.ndarray, recipe: Recipe) -> Judgement:
    for name in recipe.checks:
        if CHECK_KINDS[name].needs_colour and scan.ndim == 2:
            return Judgement.refused(Reason.INSPECTION_FAILED, f"the scan is grey, and the {name} check needs colour")
    try:
        part = find_part(scan, recipe.header, recipe.finder)
        results = {name: _score(name, part, recipe) for name in recipe.checks}
        streaks = find_streaks(scan, part, [defect for result in results.values() for defect in result.defects])
        unit = "mm" if recipe.header.mm_per_px else "px"
        focus = recipe.focus.of(scan, part) if recipe.focus else None
        return Judgement(_graded(results, part, recipe), size_unit=unit, streaks=streaks, focus=focus)
    except NotWhole as cause:
        return Judgement.refused(Reason.NOT_WHOLE, str(cause))
    except Exception as error:  # whatever went wrong, this part gets its reject and the next its inspection
        return Judgement.refused(Reason.INSPECTION_FAILED, f"the inspection failed: {type(error).__name__}: {error}")


def _score(name: str, part: Part, recipe: Recipe) -> CheckResult:
    """Grading compares scores, and a comparison would drop a NaN."""
    result = recipe.checks[name].score(part)
    if not all(map(math.isfinite, (result.score, result.rest, *(defect.score for defect in result.defects)))):
        raise ArithmeticError(f"a score of the {name} check is not a number")
    return result


def _graded(results: dict[str, CheckResult], part: Part, recipe: Recipe) -> dict[str, CheckResult]:
    """A mark that the recipe allows must hide nothing, so the part is looked at again without it."""
    again = [name for name, check in recipe.checks.items() if check.finds_marks]
    newest = results
    for _ in range(_MOST_LOOKS):
        graded = grade(results, part, recipe.grading)
        allowed = all(defect.grade for result in graded.values() for defect in result.defects)
        if not (allowed and any(newest[name].defects for name in again)):
            return graded
        if any(len(results[name].defects) >= MOST_DEFECTS for name in again):
            break
        rest = part.without([defect.box for name in again for defect in results[name].defects])
        newest = {name: _score(name, rest, recipe) for name in again}
        results = results | {n: replace(new, defects=results[n].defects + new.defects) for n, new in newest.items()}
    return grade(
        {n: replace(r, rest=max(r.rest, r.score)) if n in again else r for n, r in results.items()},
        part,
        recipe.grading,
    )
