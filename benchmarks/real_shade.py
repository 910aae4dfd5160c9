"""Shade on a real set in the MVTec layout: pass or reject, and then with each kind taught as a class.

usage: python -m benchmarks.real_shade SET
"""

import sys
from pathlib import Path

from acquisition.images import list_images, read_image
from benchmarks.common import taught
from service.inspection.check import Classes
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions


def main():
    root = Path(sys.argv[1])
    good = list(map(read_image, list_images(root / "train/good")))
    kinds = {kind.name: list(map(read_image, list_images(kind))) for kind in sorted(root.glob("test/*"))}
    for method in "learned", "paper":
        recipe = taught(good, TrainingOptions("tile", ["shade"], method=method))
        rejected = {
            k: f"{sum(not inspect(s, recipe).passed for s in scans)} of {len(scans)}" for k, scans in kinds.items()
        }
        print(f"{method}: rejected {rejected}")

    kinds["good"] = [scan for pair in zip(good, kinds["good"], strict=True) for scan in pair]
    labelled = [(number, i, scan) for number, scans in enumerate(kinds.values(), 1) for i, scan in enumerate(scans)]
    for half in 0, 1:
        shown, rest = ([(n, scan) for n, i, scan in labelled if (i % 2 == half) == own] for own in (True, False))
        classes = Classes(dict(enumerate(kinds, 1)), [number for number, _ in shown])
        recipe = taught([scan for _, scan in shown], TrainingOptions("tile", ["shade"], classes=classes))
        found = [(number, inspect(scan, recipe).shade_class) for number, scan in rest]
        right, rejected = sum(number == got for number, got in found), sum(got == 0 for _, got in found)
        print(
            f"classes taught on the {('even', 'odd')[half]} images: {right} of {len(rest)} right, {rejected} rejected"
        )


if __name__ == "__main__":
    main()
