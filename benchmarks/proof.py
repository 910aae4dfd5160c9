"""What the proof, with the learning of the focus, adds to the rest of `train`.

usage: python -m benchmarks.proof
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from acquisition.simulator import slates, tiles
from benchmarks.common import against, heading, row
from benchmarks.scans import USUAL, Tiles
from service.inspection.training.teach import TrainingOptions
from service.workflows.progress import Progress
from service.workflows.training import teach_from_files
from tests.scans import saved, tile


def seconds(paths, choices):
    """Of teaching from files and making the report, apart from the proof; and of the proof."""
    ended = {}

    class Timer(Progress):
        def track(self, items, title, total=None):
            yield from items
            ended[title] = time.perf_counter()

        def working(self, title):
            ended["teach"] = time.perf_counter()
            return super().working(title)

    began = time.perf_counter()
    teach_from_files(paths, [path.name for path in paths], choices, Path("bench"), Timer())
    proof_s = ended["teach"] - ended["Trying the recipe"]
    return time.perf_counter() - began - proof_s, proof_s


def main():
    rng, usual = np.random.default_rng(2029), tiles.TileDesign(USUAL).draw
    heading("20 parts", "checks", "without the proof, s", "the proof, s", "share")
    for name, product, draw, each_checks in (
        ("tiles of 300²", "tile", tile, [None]),
        ("tiles of 1000²", "tile", usual, [None, ["geometry", "shade"], ["shade"], ["geometry"]]),
        ("tiles of 2048²", "tile", Tiles(USUAL, 2048).draw, [None]),
        ("slates", "slate", slates.draw, [None]),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            paths = sorted(saved(Path(scratch), [draw(rng) for _ in range(20)]).iterdir())
            for checks in each_checks:
                rest_s, proof_s = seconds(paths, TrainingOptions(product, checks))
                share = against(proof_s / rest_s, most=0.5)
                row(name, ",".join(checks or ["default"]), f"{rest_s:.1f}", f"{proof_s:.1f}", share)


if __name__ == "__main__":
    main()
