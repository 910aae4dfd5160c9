"""The surface check on real sets in the MVTec layout, with the same defaults on each.

usage: python -m benchmarks.surface SET...
"""

import sys
import time
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np

from acquisition.images import list_images, read_image
from benchmarks.common import heading, row, taught
from service.inspection.evaluation import auroc
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions

RESAMPLES = 2000


def box_is_right(box, mask):
    """It overlaps the mask, and has at most four times the area of the mask's own box."""
    x, y, width, height = box
    return bool(mask[y : y + height, x : x + width].any()) and width * height <= 4 * np.prod(cv2.boundingRect(mask)[2:])


def measure(root):
    good = list(map(read_image, list_images(root / "train/good")))
    started = time.perf_counter()
    recipe = taught(good, TrainingOptions("tile", ["surface"]))
    seconds, scores, boxes = time.perf_counter() - started, ([], []), []
    for path in sorted(root.glob("test/*/*")):
        judgement = inspect(read_image(path), recipe)
        scores[path.parent.name != "good"].append(np.inf if judgement.score is None else judgement.score)
        for mask in root.glob(f"ground_truth/{path.parent.name}/{path.stem}_mask.*") if not judgement.passed else ():
            found = judgement.defects
            boxes.append(bool(found) and box_is_right(found[0][1].box, (read_image(mask) > 127).astype(np.uint8)))
    return *map(np.array, scores), boxes, f"{seconds:.0f} s for {len(good)}"


def share(hits):
    return f"{np.sum(hits)} of {len(hits)} ({np.mean(hits):.1%})" if len(hits) else ""


def main():
    roots, rng = list(map(Path, sys.argv[1:])), np.random.default_rng(0)
    with Pool() as pool:
        results = pool.map(measure, roots, 1)
    heading("set", "AUROC", "95% interval", "good rejected", "defective caught", "top box right", "teaching")
    resampled = [
        [auroc(rng.choice(good, len(good)), rng.choice(bad, len(bad))) for _ in range(RESAMPLES)]
        for good, bad, *_ in results
    ]

    def interval(values):
        return "{:.3f} to {:.3f}".format(*np.quantile(values, [0.025, 0.975]))

    for root, (good, bad, boxes, seconds), draws in zip(roots, results, resampled, strict=True):
        row(
            root.name,
            f"{auroc(good, bad):.3f}",
            interval(draws),
            share(good > 1),
            share(bad > 1),
            share(boxes),
            seconds,
        )
    mean = np.mean([auroc(good, bad) for good, bad, *_ in results])
    good, bad, boxes = (np.concatenate([result[i] for result in results]) for i in range(3))
    row("all", f"{mean:.3f}", interval(np.mean(resampled, 0)), share(good > 1), share(bad > 1), share(boxes > 0), "")


if __name__ == "__main__":
    main()
