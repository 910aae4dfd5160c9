"""What the benchmarks share."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.images import write_image
from service.inspection.recipe import Recipe, load_recipe
from service.inspection.teach import Choices, teach
from tests.daemon import tilegate


def taught(scans: Sequence[np.ndarray], choices: Choices, folder: Path | None = None) -> Recipe:
    files = teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, folder or Path("bench")).files
    if folder:
        files.write(folder)
    return load_recipe(files)


def prepare_line(folder: Path, product, draw, faults, mm_per_px) -> None:
    """A recipe with all default checks, and scans of which one in ten is faulty."""
    rng = np.random.default_rng(2028)
    taught([draw(rng) for _ in range(20)], Choices(product, mm_per_px=mm_per_px), folder / "recipe")
    for i in range(20):
        write_image(folder / f"scans/{i:02}.png", draw(rng, None if i % 10 else faults[i // 10]))


def timed_command(*arguments: object, **options) -> tuple[float, str]:
    """Its seconds and its output."""
    began = time.perf_counter()
    finished = tilegate(*arguments, **options)
    assert finished.returncode in (0, 1), finished.stderr
    return time.perf_counter() - began, finished.stdout


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
