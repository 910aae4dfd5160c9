"""A real photograph of a veined tile on a real line: taught from shifted, noisy copies, and tried with painted chips.

usage: python -m benchmarks.photograph IMAGE [MM_PER_PX]
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from acquisition.images import read_image
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach

TRIALS = 200


def copy_of(rng, picture):
    move = cv2.getRotationMatrix2D((picture.shape[1] / 2, len(picture) / 2), rng.uniform(-0.7, 0.7), 1)
    move[:, 2] += rng.uniform(-15, 15, 2)
    moved = cv2.warpAffine(picture, move, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return (
        (moved * np.float32(rng.normal(1, 0.01)) + 2 * rng.standard_normal(moved.shape, np.float32))
        .clip(0, 255)
        .astype(np.uint8)
    )


def chipped(rng, picture, corners, mm_per_px):
    """A half ellipse of 4 by 10 mm, anywhere on a side, in the colour of the ground 5 mm outside it."""
    side = rng.integers(4)
    start, end = corners[side], corners[(side + 1) % 4]
    (x, y), middle = (end - start) / np.linalg.norm(end - start), start + rng.uniform(0.03, 0.97) * (end - start)
    column, row = np.rint(middle + 5 / mm_per_px * np.array([y, -x])).astype(int)
    colour, radii = (
        picture[row - 2 : row + 3, column - 2 : column + 3].mean((0, 1)),
        (round(5 / mm_per_px), round(4 / mm_per_px)),
    )
    return cv2.ellipse(
        picture.copy(), np.rint(middle).astype(int), radii, np.degrees(np.arctan2(y, x)), 0, 360, colour, -1
    )


def main(path, mm_per_px=0.39):
    rng, picture, scale = np.random.default_rng(0), read_image(Path(path)), float(mm_per_px)
    scans = [copy_of(rng, picture) for _ in range(20)]
    taught = teach(
        list(map(str, range(20))),
        scans.__getitem__,
        TrainingOptions("tile", ["geometry"], mm_per_px=(scale, scale)),
        Path("photograph"),
    )
    print(*taught.summary(), *taught.notes, sep="\n")
    recipe = load_recipe(taught.files)
    outline = find_part(picture, recipe.header, recipe.finder).outline
    print(f"The outline lies at most {-outline.bulge.min():.1f} mm inside the sides.")
    rejected = sum(not inspect(copy_of(rng, picture), recipe).passed for _ in range(TRIALS))
    caught = sum(
        not inspect(copy_of(rng, chipped(rng, picture, outline.corners_px, scale)), recipe).passed
        for _ in range(TRIALS)
    )
    print(f"Of {TRIALS} new copies, {rejected} are rejected. Of {TRIALS} with a chip, {caught} are.")


if __name__ == "__main__":
    main(*sys.argv[1:])
