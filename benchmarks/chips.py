"""Edge chips on real tiles: the tolerances are set on half of them, and scored on the other half, both ways.

usage: python -m benchmarks.chips FOLDER    with images/, and labels/ whose lines are a class (0: chip) and 4 corners
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from acquisition.images import list_images, read_image
from benchmarks.common import taught
from service.inspection.geometry.check import Geometry
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions

TOLERANCES_PX = 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 14


def labels(path, scan):
    """Class, and the least and greatest x and y."""
    lines = np.loadtxt(path.parents[1] / "labels" / f"{path.stem}.txt", ndmin=2)
    corners = lines[:, 1:].reshape(-1, 4, 2) * scan.shape[1::-1]
    return lines[:, 0], corners.min(1), corners.max(1)


def count(recipe, tolerance, tiles):
    """Labelled chips, those of them found, and finds that touch no label."""
    table = recipe.header.checks["geometry"] | {"edge_tolerance": tolerance, "corner_tolerance": 3 * tolerance}
    settings = Geometry.settings_type(recipe.header)(**table)
    recipe = replace(recipe, checks={"geometry": Geometry(recipe.header, settings, {"lean": 0, "bows": np.zeros(4)})})
    totals = np.zeros(3, int)
    for scan, (classes, low, high) in tiles:
        boxes = np.reshape([d.box for _, d in inspect(scan, recipe).defects if d.kind != "size"], (-1, 1, 4))
        touch = ((boxes[..., :2] < high) & (boxes[..., :2] + boxes[..., 2:] > low)).all(2)
        totals += np.sum(classes == 0), np.sum(touch.any(0) & (classes == 0)), np.sum(~touch.any(1))
    return totals


def main():
    paths = list_images(Path(sys.argv[1], "images"))
    tiles = [(scan, labels(path, scan)) for path, scan in zip(paths, map(read_image, paths), strict=True)]
    totals = np.zeros(3, int)
    for setting, scoring in (tiles[::2], tiles[1::2]), (tiles[1::2], tiles[::2]):
        recipe = taught([scan for scan, _ in setting], TrainingOptions("tile", ["geometry"]))
        # The tightest that gives at most one and a half unlabelled finds a tile.
        tolerance = next(t for t in TOLERANCES_PX if count(recipe, t, setting)[2] <= 1.5 * len(setting))
        totals += (counts := count(recipe, tolerance, scoring))
        print(f"at {tolerance} px: {counts[1]} of {counts[0]} chips found, and {counts[2]} unlabelled finds")
    print(f"in all: {totals[1] / totals[0]:.1%} found, {totals[2] / len(tiles):.1f} unlabelled finds a tile")


if __name__ == "__main__":
    main()
