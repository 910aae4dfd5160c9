"""What the benchmarks share."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquisition.images import write_image
from service.inspection.inspect import inspect
from service.inspection.recipe import Recipe, load_recipe
from service.inspection.training.teach import TrainingOptions, teach
from tests.daemon import tilegate


def taught(scans: Sequence[np.ndarray], choices: TrainingOptions, folder: Path | None = None) -> Recipe:
    files = teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, folder or Path("bench")).files
    if folder:
        files.write(folder)
    return load_recipe(files)


def prepare_line(folder: Path, product, draw, faults, mm_per_px, count: int = 20, suffix: str = "png") -> None:
    """A recipe with all default checks, and scans of which one in ten is faulty."""
    rng = np.random.default_rng(2028)
    taught([draw(rng) for _ in range(count)], TrainingOptions(product, mm_per_px=mm_per_px), folder / "recipe")
    for i in range(count):
        write_image(folder / f"scans/{i:02}.{suffix}", draw(rng, None if i % 10 else faults[i // 10]))


def timed_command(*arguments: object, **options) -> tuple[float, str]:
    """Its seconds and its output."""
    began = time.perf_counter()
    finished = tilegate(*arguments, **options)
    assert finished.returncode in (0, 1), finished.stderr
    return time.perf_counter() - began, finished.stdout


def worker_mb(daemon) -> float:
    """The highest that any has reached."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in daemon.pids("worker"))
    return max(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) * 1024 / 1e6


def against(value: float, least: float | None = None, most: float | None = None) -> str:
    """A figure, and its target if it misses."""
    missed = (least is not None and value < least) or (most is not None and value > most)
    return f"{value:.3g}" + f" (MISSED: {least or most})" * bool(missed)


def median_ms(scans: Sequence[np.ndarray], recipe: Recipe, least_ms: float = 500) -> float:
    """From pixels to judgement, over at least three rounds."""
    times: list[float] = []
    while len(times) < 3 * len(scans) or sum(times) < least_ms:
        judgements = [inspect(scan, recipe) for scan in scans]
        assert all(judgement.score is not None for judgement in judgements), "a part was not inspected"
        times += [judgement.ms for judgement in judgements]
    return float(np.median(times))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
