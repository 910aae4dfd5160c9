"""All default checks by size and by content, on one core, and a real worker's memory.

usage: python -m benchmarks.scaling
"""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.images import write_image
from acquisition.simulator import slates, tiles
from benchmarks.common import against, heading, median_ms, row, taught, worker_mb
from benchmarks.scans import BUSY, PLAIN, SHARE, USUAL, Tiles, covered_in_defects
from config.recipe import RecipeFiles
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions
from tests.daemon import Daemon, write_line


def resized(files, side):
    """Taught at one size, with its geometry edited for another."""
    toml = re.sub(rb"\n(width|length) = [0-9.]+", rb"\n\1 = %d" % (SHARE * side), files.toml)
    return replace(files, toml=toml)


def memory_mb(folder, files, scan):
    files.write(folder / "sized")
    write_image(folder / "scans/a.bmp", scan)
    source = {"kind": "replay", "images": "scans", "parts_per_minute": min(3e9 / scan.shape[0] ** 2 / 2, 600)}
    line = write_line(folder, "sized", source, workers=1, deadline_ms=9999, records={"image_budget_mb": 0})
    with Daemon(line) as daemon:
        assert all(result.code < 50 for result in daemon.plc.wait_for_results(3)), daemon.log
        return worker_mb(daemon)


def by_size(rng, folder):
    heading("scan", "ms", "ns a pixel", "against 1000²", "worker MB", "allowed")
    for product in "tile", "slate":
        line = Tiles(USUAL if product == "tile" else PLAIN, 1000, grey=product == "slate")
        taught([line.draw(rng) for _ in range(8)], TrainingOptions(product), folder / product)
        for side in 1000, 512, 2048, 4096, 8192:
            scan = Tiles(USUAL if product == "tile" else PLAIN, side, grey=product == "slate").draw(rng)
            files = resized(RecipeFiles.read(folder / product), side)
            ms = median_ms([scan], load_recipe(files))
            if side == 1000:
                usual_ns = ms
            ns, used, allowed = ms * 1e6 / side**2, memory_mb(folder, files, scan), 300 + 4 * scan.nbytes / 1e6
            name = f"{'grey' if scan.ndim == 2 else 'colour'} {side}²"
            ratio = against(ns / usual_ns, most=1.3 if side == 8192 else None)
            row(name, f"{ms:.1f}", f"{ns:.1f}", ratio, f"{used:.0f}", f"{allowed:.0f}" + " MISSED" * (used > allowed))


def by_content(rng):
    heading("content", "ms", "against the usual")
    lines = {name: Tiles(design, 1000).draw for name, design in (("usual", USUAL), ("plain", PLAIN), ("busy", BUSY))}
    for name, draw in (lines | {"fixed print": tiles.TileDesign(5).draw, "slate": slates.draw}).items():
        recipe = taught([draw(rng) for _ in range(6)], TrainingOptions("slate" if name == "slate" else "tile"))
        scans = [draw(rng) for _ in range(2)]
        clean, spoilt = median_ms(scans, recipe), median_ms([covered_in_defects(rng, scan) for scan in scans], recipe)
        if name in ("usual", "slate"):
            usual_ms = clean
        row(name, f"{clean:.1f}", against(clean / usual_ms, most=2))
        row(f"{name}, covered in defects", f"{spoilt:.1f}", against(spoilt / usual_ms, most=2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        by_size(np.random.default_rng(2029), Path(scratch))
    by_content(np.random.default_rng(2030))
