"""What `doctor` looks at. It changes nothing, and leaves a running daemon its camera and its processor."""

import contextlib
import math
import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, takewhile
from typing import Literal

import numpy as np

from acquisition.image_cache import ImageCache
from acquisition.images import list_images, read_image
from acquisition.rows import SourceDown
from acquisition.simulator.line import SimulatedLine
from acquisition.sources import open_source
from config.checks import SIZE_CHECK
from config.errors import InputError
from config.line import GenicamSource, Line, ReplaySource, SimulatorSource
from config.recipe import HEADER_FILE, RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import Recipe, load_recipe
from service.inspection.training.kept_training import training_scans
from service.inspection.training.proof.prover import Prover
from service.ipc.control import is_running
from service.plc.listening import listening_socket
from service.records.database import opened
from service.workflows.jobs import in_jobs
from service.workflows.progress import Progress

Severity = Literal["ok", "warn", "FAIL"]
_Result = tuple[Severity, str]

_SAMPLES, _MEASURE_S = 3, 1.5
_FOR_INSPECTION = 0.8  # of the processor; the rest is for acquisition, the hub and the records
_LEAST_FREE_GB = 1
_MOST_PROVED = 40  # scans


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that was looked at."""

    severity: Severity
    subject: str
    words: str


class Diagnostics:
    """Looks at a line's recipes, ports, disk and source, at this machine's speed, and at the deadline."""

    def __init__(self, line: Line, progress: Progress) -> None:
        self._line, self._progress, self._running = line, progress, is_running(line.state_dir)
        self._recipes: dict[int, Recipe] = {}

    def findings(self) -> Iterator[Finding]:
        line = self._line
        if self._running:
            os.nice(19)
        yield Finding("ok", "file", f"it is valid, and its daemon is {'running' if self._running else 'not running'}")
        for number in line.recipes:
            yield from _tried(f"recipe {number}", partial(self._recipe, number))
        for subject, look in ("ports", self._ports), ("disk", self._disk), ("source", self._source):
            yield from _tried(subject, look)
        for number in self._recipes:
            yield from _tried("proof", partial(self._proof, number))
        for number in self._recipes:
            yield from _tried("speed", partial(self._speed, number))
        yield from _tried("ejector", self._ejector)
        window_ms = line.plc.number_window_ms
        if window_ms and window_ms[1] - window_ms[0] >= line.deadline_ms:
            words = "number_window_ms is wider than deadline_ms, so a pass may leave before its number is sure"
            yield Finding("warn", "tracking", f"{words}; narrow the window")

    def _recipe(self, number: int) -> Iterator[_Result]:
        with self._progress.working("Loading the recipe (the first time, this compiles)"):
            self._recipes[number] = recipe = load_recipe(RecipeFiles.read(self._line.recipes[number]))
        yield "ok", f"{recipe.header.name}, version {recipe.version}: {', '.join(recipe.checks)}"

    def _proof(self, number: int) -> Iterator[_Result]:
        """A recipe that fails it goes on running, so that is no failure of the line."""
        recipe, paths = self._recipes[number], training_scans(self._line.recipes[number])
        if not paths:
            blind = f", and says that it cannot see {', '.join(recipe.header.blind)}" if recipe.header.blind else ""
            yield "warn", f"recipe {number} has no scans of its teaching to be proved on{blind}; teach it again"
            return
        some = paths[:: math.ceil(len(paths) / _MOST_PROVED)]
        proof = Prover.of(recipe, ImageCache(some).readers()).prove(self._progress.track)
        if proof.missed:
            yield "warn", f"recipe {number} lets bad parts pass: {proof.shortfall(proof.missed)}. {proof.causes()}"
        elif recipe.header.blind:
            yield "warn", f"recipe {number} says that it cannot see {', '.join(recipe.header.blind)}; teach it again"
        else:
            yield "ok", f"recipe {number} catches each plain fault: {', '.join(proof.trials)}"
        if not recipe.focus and "crack" in proof.trials:
            yield "warn", f"recipe {number} has no [focus], so a lens that moves goes unnoticed; teach it again"

    def _ports(self) -> Iterator[_Result]:
        with contextlib.ExitStack() as held:  # all at once, so that two keys cannot name one port
            for key, address in self._line.addresses().items():
                try:
                    held.enter_context(listening_socket(key, address))
                    yield "ok", f"{key}: {address} is free"
                except InputError as error:
                    if self._running and "in use" in str(error):
                        yield "ok", f"{key}: {address} is in use, and the daemon is running"
                    else:
                        yield "FAIL", str(error)

    def _disk(self) -> Iterator[_Result]:
        state_dir = self._line.state_dir
        nearest = next(folder for folder in (state_dir, *state_dir.parents) if folder.exists())
        for folder in nearest, "/dev/shm":
            if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
                raise InputError(f"{folder}: is not a folder that this user can write to")
        with opened(state_dir):
            free_gb, budget_gb = shutil.disk_usage(nearest).free / 2**30, self._line.records.image_budget_mb / 1024
        words = f"{free_gb:.1f} GB are free for {state_dir}; images take up to {budget_gb:.1f} GB, and give way"
        yield ("ok", words) if free_gb >= _LEAST_FREE_GB else ("warn", f"{words}. Free more space")

    def _source(self) -> Iterator[_Result]:
        source = self._line.source
        if not isinstance(source, GenicamSource):
            open_source(source).close()
            yield "ok", f"{source.kind}, at {source.parts_per_minute:g} parts a minute"
            return
        if self._running:
            yield "warn", "the daemon has the camera, so it was not opened"
            return
        with contextlib.closing(open_source(source)):
            calibrated = source.calibration and source.calibration.exists()
        if calibrated:
            yield "ok", "the camera takes its settings"
        else:
            yield "warn", "the camera opens, but is not calibrated"
        for number, recipe in self._recipes.items():
            own = source.for_recipe(recipe.header, self._line.recipes[number] / HEADER_FILE)
            with contextlib.closing(open_source(own)) as camera:
                if mismatch := camera.rig.mismatch(recipe.header):
                    yield "FAIL", f"recipe {number} does not suit this rig: {mismatch}"

    def _scans(self, number: int) -> list[np.ndarray]:
        """Those that the recipe was taught from, or else the source's own."""
        source, paths = self._line.source, training_scans(self._line.recipes[number])
        if not paths and isinstance(source, SimulatorSource):
            return list(map(SimulatedLine(source).scan, range(_SAMPLES)))
        paths = paths or (list_images(source.images) if isinstance(source, ReplaySource) else [])
        return list(map(read_image, paths[:_SAMPLES]))

    def _speed(self, number: int) -> Iterator[_Result]:
        line, recipe = self._line, self._recipes[number]
        if not (scans := [scan for scan in self._scans(number) if inspect(scan, recipe).inspected]):
            yield "warn", f"recipe {number} has no scan to be timed on; teach it again, and it keeps some"
            return

        def times_ms(_: int) -> list[float]:
            return [inspect(scan, recipe).ms for scan in takewhile(lambda _: time.monotonic() < until, cycle(scans))]

        until = time.monotonic() + _MEASURE_S
        each = list(filter(None, in_jobs(times_ms, range(line.workers), line.workers)))
        rate, slowest = _FOR_INSPECTION * sum(60_000 / float(np.mean(ms)) for ms in each), max(map(max, each))
        words = f"recipe {number}: about {rate:.0f} parts a minute with {line.workers} workers, {slowest:.0f} ms a part"
        words += " at most, beside the running daemon" if self._running else " at most"
        severity: Severity = "warn" if self._running else "FAIL"
        if slowest > line.deadline_ms:
            yield severity, f"{words}, which is past the deadline of {line.deadline_ms} ms"
        elif rate < (wanted := getattr(line.source, "parts_per_minute", 0)):
            yield severity, f"{words}; the source gives {wanted:g}"
        else:
            yield "ok", words

    def _ejector(self) -> Iterator[_Result]:
        ejector, deadline_ms = self._line.ejector, self._line.deadline_ms
        if ejector is None:
            yield "warn", "give distance_mm and belt_mm_per_s under [ejector], to have the deadline checked"
            return
        headers = [recipe.header for recipe in self._recipes.values()]
        lengths = [h.checks[SIZE_CHECK]["length"] if h.mm_per_px and SIZE_CHECK in h.checks else None for h in headers]
        if not ejector.part_length_mm and not (lengths and all(lengths)):
            yield "warn", "a recipe has no length in mm; give ejector.part_length_mm, to have the deadline checked"
            return
        length = ejector.part_length_mm or max(filter(None, lengths))
        left_ms = (ejector.distance_mm - length) / ejector.belt_mm_per_s * 1000 - ejector.reaction_ms
        words = f"a part of {length:.0f} mm leaves {left_ms:.0f} ms for its verdict, and the deadline is {deadline_ms}"
        yield ("ok", words) if deadline_ms <= left_ms else ("FAIL", f"{words}; lower deadline_ms, or move the ejector")


def _tried(subject: str, look: Callable[[], Iterator[_Result]]) -> Iterator[Finding]:
    try:
        yield from (Finding(severity, subject, words) for severity, words in look())
    except (InputError, SourceDown, OSError) as error:
        yield Finding("FAIL", subject, str(error))
