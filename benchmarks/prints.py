"""Printed tiles against their design: real designs through the simulated printer, on two belts, with default settings.

usage: python -m benchmarks.prints DESIGNS file|faces|cuts [FIRST_SEED [GOOD_PARTS]]

file: the design file and 20 random cuts. faces: no file, and 150 tiles of 30 faces. cuts: no file, and 100 random cuts.
"""

import sys
import tempfile
import time
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from acquisition.images import list_images, read_image
from acquisition.simulator.printed import PrintedTiles, PrintJob
from acquisition.simulator.setting import Setting
from acquisition.simulator.tiles import MM_PER_PX
from benchmarks.common import heading, row
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach

FAULTS = "pinhole", "crack", "ink-drop", "nozzle", "smear", "shade", "missing-ink", "register"
COUNTED = FAULTS[:6]
TAUGHT = {"file": 20, "faces": 150, "cuts": 100}
FACES, TILES_IN_A_DESIGN, SCAN_PX = 30, (8, 16), (600, 900)
FAULTS_PER_GOOD = 0.15  # of each kind


def product(path, case, seed):
    """What draws a scan of this design's tiles, given a random generator and a fault."""
    rng, design = np.random.default_rng([15, seed]), read_image(path)
    cut_px = np.sqrt(design.shape[0] * design.shape[1] / rng.uniform(*TILES_IN_A_DESIGN))
    job = PrintJob(cut_px, FACES if case == "faces" else 0, int(rng.uniform(*SCAN_PX)))
    return partial(PrintedTiles(design, job, seed).draw, setting=Setting("two-belts"))


def measure(case, good_parts, path, seed):
    draw, rng = product(path, case, seed), np.random.default_rng([16, seed])
    scans, began = [draw(rng) for _ in range(TAUGHT[case])], time.perf_counter()
    choices = TrainingOptions("tile", mm_per_px=MM_PER_PX, designs=[path] if case == "file" else [])
    taught = teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, Path(tempfile.gettempdir(), "rig"))
    seconds, recipe = time.perf_counter() - began, load_recipe(taught.files)
    rejected, tried = Counter(), Counter()
    for fault in [None] * good_parts + list(FAULTS) * round(FAULTS_PER_GOOD * good_parts):
        tried[fault] += 1
        rejected[fault] += not inspect(draw(rng, fault), recipe).passed
    return path.stem, rejected, tried, f"{seconds:.0f}", ", ".join(taught.proof.missed)


def summarise(name, rejected, tried, *others):
    caught = sum(rejected[fault] for fault in COUNTED) / sum(tried[fault] for fault in COUNTED)
    row(name, *(f"{rejected[fault]}/{tried[fault]}" for fault in (None, *FAULTS)), f"{caught:.1%}", *others)


def main(designs, case, first=1000, good_parts=100):
    jobs = [(path, int(first) + number) for number, path in enumerate(list_images(Path(designs)))]
    with Pool() as pool:
        outcomes = pool.starmap(partial(measure, case, int(good_parts)), jobs, 1)
    heading(case, "good rejected", *FAULTS, "the first six", "taught in, s", "its proof missed")
    for outcome in outcomes:
        summarise(*outcome)
    summarise("all", *(sum((outcome[k] for outcome in outcomes), Counter()) for k in (1, 2)), "", "")


if __name__ == "__main__":
    main(*sys.argv[1:])
