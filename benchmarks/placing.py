"""What placing a tile in a large design and taking its print away costs, and teaching from a large file.

usage: python -m benchmarks.placing [MEGAPIXELS]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from acquisition.images import write_image
from acquisition.simulator.masters import veined_master
from acquisition.simulator.printed import PrintedTiles, PrintJob
from acquisition.simulator.setting import Setting
from acquisition.simulator.tiles import MM_PER_PX
from benchmarks.common import against, heading, row, timed_command
from config.recipe import RecipeFiles
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from tests.daemon import Daemon, write_line

TILE_PX, PIECE_PX, TAUGHT, TRIED = 840, 2000, 20, 30
TWO_BELTS = Setting("two-belts")


def large_master(megapixels):
    """Of many pieces, each with veins of its own, all in the colours of the first."""
    count, usual = round(megapixels**0.5 * 1000 / PIECE_PX), veined_master(0, (PIECE_PX,) * 2).mean((0, 1))
    master = np.empty((count * PIECE_PX, count * PIECE_PX, 3), np.uint8)
    for number, (y, x) in enumerate(np.ndindex(count, count)):
        piece = veined_master(number, (PIECE_PX,) * 2)
        piece = np.clip(piece + (usual - piece.mean((0, 1))).astype(np.float32), 0, 255)
        master[y * PIECE_PX : (y + 1) * PIECE_PX, x * PIECE_PX : (x + 1) * PIECE_PX] = piece
    return master


def measure(name, tiles, folder):
    rng = np.random.default_rng(0)
    for number, file in enumerate(tiles.files()):
        write_image(folder / f"design/{number}.jpg", file)
    for number in range(TAUGHT):
        write_image(folder / f"good/{number}.png", tiles.draw(rng, setting=TWO_BELTS))
    options = (
        "--product",
        "tile",
        "--mm-per-px",
        MM_PER_PX[0],
        "--design",
        folder / "design",
        "--out",
        folder / "recipe",
    )
    seconds = timed_command("train", folder / "good", *options)[0]

    recipe, scans = (
        load_recipe(RecipeFiles.mapped(folder / "recipe")),
        [tiles.draw(rng, setting=TWO_BELTS) for _ in range(TRIED)],
    )
    judgements, times = [inspect(scan, recipe) for scan in scans], []
    for part in [find_part(scan, recipe.header, replace(recipe.finder, design=None)) for scan in scans]:
        began = time.perf_counter()
        assert part.with_print(recipe.finder.design.on(part)).levelled
        times.append((time.perf_counter() - began) * 1000 / (scans[0][..., 0].size / 1e6))

    source = {"kind": "replay", "images": "good", "parts_per_minute": 120}
    with Daemon(write_line(folder, "recipe", source)) as daemon:
        daemon.plc.wait_for_results(TAUGHT)
        own_mb = max(psutil.Process(pid).memory_full_info().uss for pid in daemon.pids("worker")) / 1e6
    row(
        name,
        against(seconds, most=60),
        against(float(np.median(times)), most=15),
        f"{np.median([each.ms for each in judgements]):.0f}",
        f"{sum(each.passed for each in judgements)}/{TRIED}",
        f"{len(RecipeFiles.mapped(folder / 'recipe').model) / 1e6:.0f}",
        f"{own_mb:.0f}",
    )


def main(megapixels=200):
    master = large_master(float(megapixels))
    heading("design", "train, s", "ms a megapixel", "whole tile, ms", "passed", "model, MB", "a worker's own MB")
    for name, design, faces in (
        ("a master of 4 megapixels", master[:PIECE_PX, :PIECE_PX], 0),
        ("200 faces", master[: 3 * PIECE_PX], 200),
        (f"a master of {master[..., 0].size / 1e6:.0f} megapixels", master, 0),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, PrintedTiles(design, PrintJob(TILE_PX, faces)), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
