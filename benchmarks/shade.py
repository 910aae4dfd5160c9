"""Shade accuracy on simulated tiles: against the baselines, with mixed faces, and under drift.

usage: python -m benchmarks.shade [--development]
"""

import sys
from collections import defaultdict
from multiprocessing import Pool

import numpy as np

from acquisition.simulator.tiles import FAULTS
from benchmarks import shade_set
from benchmarks.common import heading, row, taught
from benchmarks.shade_baselines import BASELINES
from service.inspection.evaluation import auroc
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions
from service.monitors.shade import ShadeWatch

FACES, PER_FACE = 6, 10
DRIFT_PER_TILE, DRIFT_RUNS, STEADY_TILES = 0.01, 100, 5000


def compare(number, repeat):
    good, tests = shade_set.draw(number, repeat)
    recipes = {
        method: taught(good, TrainingOptions("tile", ["shade"], method=method)) for method in ("learned", "paper")
    }
    header, finder = recipes["learned"].header, recipes["learned"].finder
    parts = [find_part(scan, header, finder) for scan in good]
    scorers = {name: lambda part, r=recipe: r.checks["shade"].score(part).score for name, recipe in recipes.items()}
    scorers |= {name: baseline(parts) for name, baseline in BASELINES.items()}
    tested = [(fault, find_part(scan, header, finder)) for fault, scan in tests]
    return [(name, fault, score(part)) for name, score in scorers.items() for fault, part in tested]


def mixed_faces(number, repeat):
    good, tests = shade_set.draw(number, repeat, FACES, PER_FACE)
    recipe = taught(good, TrainingOptions("tile", ["shade"]))
    return [(f"learned, {FACES} faces", fault, inspect(scan, recipe).score) for fault, scan in tests]


def watched(number, run, tiles, per_tile):
    """Yields whether each tile passed, and whether it raised a drift warning."""
    design, rng, watch = shade_set.design(number), np.random.default_rng([number, run, 7]), ShadeWatch()
    recipe = taught([design.draw(rng) for _ in range(shade_set.TO_TEACH)], TrainingOptions("tile", ["shade"]))
    direction = rng.normal(size=3)
    for i in range(tiles):
        result = inspect(design.draw(rng, shift=i * per_tile * direction / np.linalg.norm(direction)), recipe)
        trend = result.checks["shade"].trend
        yield result.passed, bool(trend) and any(notice.event == "shade_drift" for notice in watch.see(i, trend))


def warned_in_time(number, run):
    rejects = 0
    for passed, warned in watched(number, run, 1000, DRIFT_PER_TILE):
        rejects += not passed
        if warned or rejects == 5:
            return rejects < 5
    return False


def false_warnings(number):
    return sum(warned for _, warned in watched(number, DRIFT_RUNS, STEADY_TILES, 0))


def report(results):
    scores = defaultdict(lambda: defaultdict(list))
    for name, fault, score in (each for result in results for each in result):
        scores[name][fault].append(score)
    for name, by_fault in scores.items():
        good, bad = np.array(by_fault[None]), np.concatenate([by_fault[fault] for fault in FAULTS])
        errors, count = np.sum(good > 1) + np.sum(bad <= 1), len(good) + len(bad)
        shares = [1 - errors / count, np.mean(good > 1), *(np.mean(np.array(by_fault[f]) > 1) for f in FAULTS)]
        row(name, f"{errors} of {count}", *(f"{share:.1%}" for share in shares), f"{auroc(good, bad):.3f}")


def main():
    designs = shade_set.DEVELOPMENT if "--development" in sys.argv else shade_set.HELD_OUT
    with Pool() as pool:
        heading("method (simulated tiles)", "errors", "accuracy", "good rejected", *FAULTS, "AUROC")
        report(pool.starmap(compare, [(number, repeat) for number in designs for repeat in range(shade_set.DRAWS)], 1))
        report(pool.starmap(mixed_faces, [(number, repeat) for number in designs for repeat in range(3)], 1))
        runs = pool.starmap(warned_in_time, [(designs[run % len(designs)], run) for run in range(DRIFT_RUNS)], 1)
        print(
            f"\nA drift of {DRIFT_PER_TILE} a tile was warned of before the fifth reject in {sum(runs)} of {len(runs)}"
        )
        print(f"Warnings in {STEADY_TILES} steady tiles, for two designs: {pool.map(false_warnings, designs[1::7])}")


if __name__ == "__main__":
    main()
