"""What 8-bit linear scans cost on a dark tile, against the same light in 8-bit sRGB. Tiles and camera are simulated.

usage: python -m benchmarks.dark DESIGNS [FIRST_SEED]
"""

import sys
from collections import Counter
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from acquisition.images import list_images
from acquisition.simulator.tiles import MM_PER_PX
from benchmarks.common import heading, row, taught
from benchmarks.prints import product
from config.errors import InputError
from kernels.cielab import light_from_srgb, srgb_from_light
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions

DIMMING = 1 / 8  # of all the light. It halves every difference in CIELAB, and takes a lightness of 70 to 27
FULL_WELL, READ_NOISE = 30_000, 10  # electrons
FAULTS = "pinhole", "crack", "nozzle", "smear", "shade"
TAUGHT, GOOD, OF_EACH_FAULT = 20, 40, 8

_LIGHT = light_from_srgb(np.arange(256) / 255).astype(np.float32)


def dimmed(rng, scan):
    """The scan of a darker tile, by each encoding."""
    electrons = _LIGHT[scan] * np.float32(DIMMING * FULL_WELL)
    electrons += rng.standard_normal(scan.shape, np.float32) * np.sqrt(electrons + READ_NOISE**2)
    light = (electrons / FULL_WELL).clip(0, 1)
    values = {"linear": light, "srgb": srgb_from_light(light)}
    return {encoding: np.rint(255 * each).astype(np.uint8) for encoding, each in values.items()}


def measure(path, seed):
    draw, rng = product(path, "file", seed), np.random.default_rng([17, seed])
    good, recipes, counts = [dimmed(rng, draw(rng)) for _ in range(TAUGHT)], {}, Counter()
    for encoding in good[0]:
        choices = TrainingOptions("tile", mm_per_px=MM_PER_PX, encoding=encoding, designs=[path])
        try:
            recipes[encoding] = taught([each[encoding] for each in good], choices)
        except InputError as error:
            print(f"{path.stem}, {encoding}: {error}", flush=True)
    for fault in [None] * GOOD + list(FAULTS) * OF_EACH_FAULT:
        shift = rng.normal(size=3) * (fault == "shade")
        shift *= 2 / max(np.linalg.norm(shift), 1e-9)
        scans = dimmed(rng, draw(rng, None if fault == "shade" else fault, shift=shift))
        for encoding, recipe in recipes.items():
            counts[encoding, fault, "tried"] += 1
            counts[encoding, fault, "rejected"] += not inspect(scans[encoding], recipe).passed
    return counts


def main(designs, first=1000):
    jobs = [(path, int(first) + number) for number, path in enumerate(list_images(Path(designs)))]
    with Pool() as pool:
        counts = sum(pool.starmap(measure, jobs, 1), Counter())
    heading("encoding", "good rejected", *FAULTS)
    for name in "srgb", "linear":
        row(name, *(f"{counts[name, fault, 'rejected']}/{counts[name, fault, 'tried']}" for fault in (None, *FAULTS)))


if __name__ == "__main__":
    main(*sys.argv[1:])
