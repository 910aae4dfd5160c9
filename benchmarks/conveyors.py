"""Geometry on each kind of conveyor, with real designs on simulated tiles, and with default settings.

usage: python -m benchmarks.conveyors PRINTS [cells|formats [FIRST_SEED [RIGS [PARTS]]]]

Each rig is taught from 20 tiles. Half of the parts that it then judges lie on a conveyor that has become dirty.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from typing import get_args

import numpy as np

from acquisition.images import list_images, read_image
from benchmarks.common import heading, row
from benchmarks.conveyor_scans import MM_PER_PX, TILES, Rig, Setup
from config.errors import InputError
from config.simulation import ConveyorKind
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach

CONVEYORS = get_args(ConveyorKind)
FORMATS = [
    *((each, "cut") for each in ("oblong", "plank", "hexagon", "round")),
    *(("square", each) for each in ("bevelled", "cushioned", "rustic", "rounded")),
]
SHARES = {None: 1, "edge-chip": 0.5, "corner": 0.5, "across": 0.15, "along": 0.15, "glaze-chip": 0.15}  # of PARTS
TAUGHT = 20


@dataclass
class Outcome:
    cell: tuple[str, str]
    refusal: str = ""
    rejected: Counter = field(default_factory=Counter)  # by fault, and by whether the conveyor was dirty
    tried: Counter = field(default_factory=Counter)
    errors: list[float] = field(default_factory=list)  # of the good parts' widths and lengths


def measure(designs, parts, job):
    cell, setup, seed = job
    rng, outcome = np.random.default_rng([14, seed]), Outcome(cell)
    rig = Rig(rng, read_image(designs[rng.integers(len(designs))]), setup)
    scans, choices = (
        [rig.draw(rng)[0] for _ in range(TAUGHT)],
        TrainingOptions("tile", ["geometry"], mm_per_px=(MM_PER_PX,) * 2),
    )
    try:
        taught = teach(list(map(str, range(TAUGHT))), scans.__getitem__, choices, Path("rig"))
        outcome.refusal = ", ".join(taught.proof.missed)
    except InputError as error:
        outcome.refusal = str(error)[:150]
    if outcome.refusal:
        print(seed, setup, "refused:", outcome.refusal, file=sys.stderr)
        return outcome
    recipe = load_recipe(taught.files)
    for fault, share in SHARES.items():
        for number in range(round(share * parts)):
            scan, size = rig.draw(rng, fault, dirty=(dirty := bool(number % 2)))
            judgement = inspect(scan, recipe)
            outcome.tried[fault, dirty] += 1
            outcome.rejected[fault, dirty] += not judgement.passed
            if not fault and judgement.passed:
                measures = judgement.checks["geometry"].measures
                outcome.errors += (np.sort([measures["width"], measures["length"]]) - np.sort(size)).tolist()
    return outcome


def summarise(name, outcomes):
    rejected, tried = (sum((getattr(each, key) for each in outcomes), Counter()) for key in ("rejected", "tried"))

    def count(*faults, states=(False, True)):
        keys = [(fault, dirty) for fault in faults for dirty in states]
        return f"{sum(rejected[key] for key in keys)}/{sum(tried[key] for key in keys)}"

    errors = [error for each in outcomes for error in each.errors]
    row(
        name,
        f"{sum(bool(each.refusal) for each in outcomes)}/{len(outcomes)}",
        *(count(None, states=[dirty]) for dirty in (False, True)),
        *map(count, ("edge-chip", "corner")),
        count("across", "along"),
        count("glaze-chip"),
        f"{np.sqrt(np.mean(np.square(errors))):.3f}" if errors else "",
    )


def main(prints, which="cells", first=2000, rigs=3, parts=40):
    if which == "cells":
        cells = [
            ((conveyor, tile), Setup(conveyor, tile))
            for conveyor in CONVEYORS
            for tile in TILES
            for _ in range(int(rigs))
        ]
    else:
        cells = [
            (each, Setup(CONVEYORS[k % 6], TILES[(k + k // 6 + n) % 3], *each))
            for n, each in enumerate(FORMATS)
            for k in range(int(rigs))
        ]
    jobs = [(*cell, int(first) + number) for number, cell in enumerate(cells)]
    with Pool() as pool:
        outcomes = pool.map(partial(measure, list_images(Path(prints)), int(parts)), jobs, chunksize=1)
    heading("", "refused", "good rejected", "when dirty", "chips", "corners", "sizes", "glaze chips", "size RMS, mm")
    for cell in dict.fromkeys(each.cell for each in outcomes):
        summarise(", ".join(cell), [each for each in outcomes if each.cell == cell])
    for conveyor in CONVEYORS if which == "cells" else ():
        summarise(conveyor, [each for each in outcomes if each.cell[0] == conveyor])
    summarise("all", outcomes)


if __name__ == "__main__":
    main(*sys.argv[1:])
