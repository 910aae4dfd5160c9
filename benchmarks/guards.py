"""Healthy parts through the test camera and the daemon, to count how often a guard against blindness trips in vain.

usage: python -m benchmarks.guards PRINTS [PARTS_OF_EACH]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from acquisition.images import list_images, read_image
from acquisition.simulator import tiles
from acquisition.simulator.scene import expose
from benchmarks.common import heading, row, taught
from benchmarks.plant_scans import PrintedTiles, Setup
from service.inspection.training.teach import TrainingOptions
from service.verdict import Reason
from tests.camera.camera import Camera, build_producer
from tests.daemon import Daemon, camera_line
from tests.scans import tile

TAUGHT_FROM = 20


def products(rng, designs):
    """By name, a function that draws a good part. The lens of each varies a little from part to part."""

    def printed(conveyor, prints):
        design = read_image(designs[rng.integers(len(designs))])
        drawn = PrintedTiles(rng, design, Setup(conveyor, prints, (200, 200), 0.55, True, 0.55, 1.5))
        return lambda: drawn.draw(rng, defocus_px=rng.uniform(0, 0.3))

    def blank(grey, noise):
        return lambda: expose(rng, np.full((256, 256, 3), (grey, grey - 3, grey - 8), np.float32), noise)

    rolled = tiles.TileDesign(9, 400)
    return {
        "blank, on a belt": lambda: tile(rng, blur_px=rng.uniform(0.5, 0.58)),
        "blank and clipped, on a belt": lambda: tile(rng, glaze=(300, 300, 300)),
        "blank and dark, on a belt": lambda: tile(rng, glaze=(52, 48, 45)),
        "blank, filling the frame": blank(200, 2),
        "blank, filling the frame, with hardly any noise": blank(120, 0.25),
        "a rolled print": lambda: rolled.draw(rng),
        "a real design, one face": printed("green belt", "one face"),
        "a real design, three faces, between rails": printed("rails", "three faces"),
        "a real design, random cuts": printed("dark belt", "random cuts"),
        "a real design, random cuts, on a dirty belt": printed("dirty belt", "random cuts"),
    }


def run(folder, cti, draw, parts, timestamps):
    lesson, camera = [draw() for _ in range(TAUGHT_FROM)], Camera()
    recipe = taught(lesson, TrainingOptions("tile", mm_per_px=(0.5, 0.5)), folder / "recipe")
    camera.switched_on_ns = camera.switched_on_ns if timestamps else None
    with Daemon(camera_line(folder, "recipe", cti, lesson[0].shape), env=camera.environment) as daemon:
        daemon.plc.wait_for_state("R")
        for part in range(parts):
            camera.send(draw())
            daemon.plc.wait_for_results(part)
        codes = [result.code for result in daemon.plc.wait_for_results(parts)]
    camera.close()
    errors = [event for event in daemon.events("state") if event["state"] == "error"]
    tripped = [codes.count(reason) for reason in (Reason.ROWS_LOST, Reason.LATE, Reason.NOT_READY)]
    return parts, "yes" if recipe.focus else "no", *tripped, len(daemon.events("focus_drift")), len(errors)


def main(prints, parts=1000):
    drawers = products(np.random.default_rng(2029), list_images(Path(prints)))
    heading("product", "timestamps", "parts", "focus watched", "repeated", "late", "not ready", "alarms", "faults")
    for number, (name, draw) in enumerate(drawers.items()):
        with tempfile.TemporaryDirectory() as scratch:
            timestamps = number % 2 == 0
            figures = run(Path(scratch), build_producer(scratch), draw, int(parts), timestamps)
            row(name, "yes" if timestamps else "no", *figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
