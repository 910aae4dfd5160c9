"""The time that finding the part takes, on simulated scans of several sizes.

usage: python -m benchmarks.finding
"""

import time

import numpy as np

from acquisition.simulator import slates, tiles
from acquisition.simulator.setting import Setting
from benchmarks.common import against, heading, row, taught
from service.inspection.finder import find_part
from service.inspection.training.teach import TrainingOptions

MOST_MS_A_MEGAPIXEL = 3


def measure(name, product, scans, mm_per_px):
    recipe, times = taught(scans, TrainingOptions(product, ["geometry"], mm_per_px=mm_per_px)), []
    for scan in scans * 10:
        began = time.perf_counter()
        find_part(scan, recipe.header, recipe.finder)
        times.append(1000 * (time.perf_counter() - began))
    megapixels = np.prod(scans[0].shape[:2]) / 1e6
    row(name, f"{np.median(times):.1f}", against(np.median(times) / megapixels, most=MOST_MS_A_MEGAPIXEL))


def main():
    rng = np.random.default_rng(2029)
    heading("scan", "ms", "ms a megapixel")
    for side, conveyor in (1000, "two-belts"), (1000, "rollers"), (1000, "dirty"), (2048, "two-belts"):
        design = tiles.TileDesign(7, side)
        scans = [design.draw(rng, setting=Setting(conveyor)) for _ in range(6)]
        measure(f"tile of {side}², {conveyor}", "tile", scans, tiles.MM_PER_PX)
    measure("slate of 2048 × 2600", "slate", [slates.draw(rng) for _ in range(6)], slates.MM_PER_PX)


if __name__ == "__main__":
    main()
