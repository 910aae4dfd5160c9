"""Teaches random lessons, and holds each recipe's proof against faults that other code draws.

usage: python -m benchmarks.lessons PRINTS [FIRST_SEED [COUNT]]
"""

import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from acquisition.images import list_images, read_image
from benchmarks.common import heading, row
from benchmarks.plant_scans import CONVEYORS, FAULTS, PRINTS, PrintedTiles, Setup
from config.errors import InputError
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach

FRESH_GOOD = 50
TRIALS, MORE_TRIALS = 30, 200  # of each fault; more where any is missed, so that 90% is measured and not guessed


@dataclass
class Outcome:
    seed: int
    setup: Setup
    result: str = "no part found"
    bad: int = 0
    bad_unnamed: list[str] = field(default_factory=list)
    good_rejected: int = 0
    caught: dict[str, tuple[int, int]] = field(default_factory=dict)


def lesson(seed, designs):
    """The tiles, the scans to teach from, and the fault of each."""
    rng = np.random.default_rng([13, seed])
    tiles = PrintedTiles(rng, read_image(designs[seed % len(designs)]), Setup.random(rng))
    count = int(rng.integers(18, 31))
    bad = int(count * rng.choice([0, 0, 0.1, 0.2, 0.3]))
    kinds = rng.choice(FAULTS, rng.choice([1, 1, 3]))
    faults = [None] * (count - bad) + rng.choice(kinds, bad).tolist()
    scans, order = [tiles.draw(rng, fault, taught=not fault) for fault in faults], rng.permutation(count)
    return tiles, [scans[i] for i in order], [faults[i] for i in order]


def measure(designs, seed):
    tiles, scans, faults = lesson(seed, designs)
    outcome, rng = Outcome(seed, tiles.setup), np.random.default_rng([14, seed])
    choices = TrainingOptions("tile", mm_per_px=(tiles.setup.mm_per_px,) * 2)
    try:
        taught = teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, Path("lesson"))
    except InputError:
        return outcome
    recipe, refused = load_recipe(taught.files), bool(taught.proof.missed)
    outcome.result = "refused" if refused else "written"

    def catches(fault):
        return not inspect(tiles.draw(rng, fault), recipe).passed

    if refused:  # one miss shows that it was rightly refused
        missed = [kind for kind in FAULTS if kind in taught.proof.missed]
        if all(catches(kind) for kind in missed for _ in range(MORE_TRIALS)):
            outcome.result = "refused in vain"
        outcome.caught = {kind: (taught.proof.trials[kind].caught, taught.proof.trials[kind].tried) for kind in missed}
        return outcome
    named = {note.partition(":")[0] for note in taught.notes if "left out" in note}
    outcome.bad = sum(map(bool, faults))
    outcome.bad_unnamed = [fault for i, fault in enumerate(faults) if fault and str(i) not in named]
    outcome.good_rejected = sum(catches(None) for _ in range(FRESH_GOOD))
    for kind in FAULTS:
        hits = [catches(kind) for _ in range(TRIALS)]
        hits += [] if all(hits) else [catches(kind) for _ in range(MORE_TRIALS - TRIALS)]
        outcome.caught[kind] = sum(hits), len(hits)
    return outcome


def summarise(outcomes):
    results = "written", "refused", "refused in vain", "no part found"
    heading("lessons", *results, "good rejected")
    for name in "all", *CONVEYORS, *PRINTS:
        own = [each for each in outcomes if name in ("all", each.setup.conveyor, each.setup.prints)]
        counts, rejected = Counter(each.result for each in own), sum(each.good_rejected for each in own)
        row(name, *(counts[result] for result in results), f"{rejected} of {FRESH_GOOD * counts['written']}")
    written = [each for each in outcomes if each.result == "written"]
    heading("fault", "caught by the written recipes", "by the worst", "recipes under 90%")
    for kind in FAULTS:
        caught, tried = np.transpose([each.caught[kind] for each in written])
        row(kind, f"{np.mean(caught / tried):.1%}", f"{(caught / tried).min():.1%}", np.sum(caught < 0.9 * tried))
    unnamed = Counter(fault for each in written for fault in each.bad_unnamed)
    print(f"\nOf {sum(each.bad for each in written)} bad parts in written lessons, not named: {dict(unnamed) or 0}")


def main(prints, first=1000, count=110):
    outcomes, seeds = [], range(int(first), int(first) + int(count))
    with Pool() as pool:
        for each in pool.imap(partial(measure, list_images(Path(prints))), seeds):
            outcomes.append(each)
            misses = {kind: share for kind, share in each.caught.items() if share[0] < share[1]}
            figures = f"good rejected {each.good_rejected}, bad {each.bad}, unnamed {each.bad_unnamed}, {misses}"
            print(each.seed, each.setup.conveyor, each.setup.prints, each.result, figures, sep="; ", flush=True)
    summarise(outcomes)


if __name__ == "__main__":
    main(*sys.argv[1:])
