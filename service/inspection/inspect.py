"""The one function that judges a scan, for the command line and the workers alike."""

import time
from dataclasses import replace

import numpy as np

from service.inspection.grading import grade
from service.inspection.part.belt import NotWhole
from service.inspection.part.finder import find_part
from service.inspection.recipe import Recipe
from service.verdict import Judgement, Reason


def inspect(scan: np.ndarray, recipe: Recipe) -> Judgement:
    started = time.perf_counter()
    return replace(_judge(scan, recipe), ms=(time.perf_counter() - started) * 1000)


def _judge(scan: np.ndarray, recipe: Recipe) -> Judgement:
    for name, check in recipe.checks.items():
        if check.needs_colour and scan.ndim == 2:
            return Judgement.refused(Reason.INSPECTION_FAILED, f"the scan is grey, and the {name} check needs colour")
    try:
        part = find_part(scan, recipe.header, recipe.finder)
        results = {name: check.score(part) for name, check in recipe.checks.items()}
        return Judgement(grade(results, part, recipe.grading), size_unit="mm" if recipe.header.mm_per_px else "px")
    except NotWhole as cause:
        return Judgement.refused(Reason.NOT_WHOLE, str(cause))
    except Exception as error:  # whatever went wrong, this part gets its reject and the next its inspection
        return Judgement.refused(Reason.INSPECTION_FAILED, f"the inspection failed: {type(error).__name__}: {error}")
