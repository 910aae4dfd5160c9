"""Simulated slates with every defect of the slate paper's Table 1, judged by the default checks and by the paper.

usage: python -m benchmarks.slates [--development]
"""

import sys
import tempfile
import time
from collections import Counter
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from acquisition.simulator import slates
from acquisition.simulator.slate_defects import DEFECTS
from benchmarks.common import heading, row, taught
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions

DEVELOPMENT = "--development" in sys.argv
SEED, GOOD, DEFECTIVE = (1, 150, 220) if DEVELOPMENT else (40_004, 1000, 500)
TO_TEACH = 100
METHODS = "learned", "paper"


def to_teach(number):
    return slates.draw(np.random.default_rng([SEED, 0, number]))


@cache
def recipe(folder):
    return load_recipe(RecipeFiles.read(folder))


def judge(scratch, number, fault):
    rng = np.random.default_rng([SEED, 1, number])
    placement = slates.place(rng)
    scan = slates.draw(rng, fault, placement)
    judgements = {method: inspect(scan, recipe(scratch / method)) for method in METHODS}
    geometry = judgements["learned"].checks.get("geometry")
    return fault, judgements, geometry.measures["width"] - placement.size_mm[0] if geometry else np.nan


def main():
    with tempfile.TemporaryDirectory() as scratch, Pool() as pool:
        good = pool.map(to_teach, range(TO_TEACH))
        for method in METHODS:
            started = time.perf_counter()
            choices = TrainingOptions("slate", method=method, mm_per_px=slates.MM_PER_PX, false_reject=0.003)
            taught(good, choices, Path(scratch, method))
            print(f"{method}: taught from {TO_TEACH} in {time.perf_counter() - started:.0f} s")
        faults = [None] * GOOD + [list(DEFECTS)[i % len(DEFECTS)] for i in range(DEFECTIVE)]
        results = pool.starmap(judge, [(Path(scratch), *job) for job in enumerate(faults)], 10)
    heading("method (simulated slates)", "good passed", "rejected for", "defective passed", "which were")
    for method in METHODS:
        wrong = [(fault, each[method]) for fault, each, _ in results if each[method].passed != (fault is None)]
        why = Counter(judgement.reasons[0].label for fault, judgement in wrong if not fault)
        missed = Counter(fault for fault, _ in wrong if fault)
        row(method, f"{GOOD - why.total()} of {GOOD}", dict(why), f"{missed.total()} of {DEFECTIVE}", dict(missed))
    print(f"\nWidth: {np.sqrt(np.mean([error**2 for *_, error in results])):.3f} mm RMS")
    if DEVELOPMENT:
        print(sorted((round(each["learned"].score, 2), fault) for fault, each, _ in results if fault)[:10])


if __name__ == "__main__":
    main()
