"""Whole checks, from pixels to judgement, on one core, beside the yardstick in the same run.

usage: python -m benchmarks.speed [YARDSTICK.py]
"""

import os
import runpy
import sys
from pathlib import Path

import numpy as np

from acquisition.simulator import slates, tiles
from benchmarks.common import against, heading, median_ms, row, taught
from service.inspection.training.teach import TrainingOptions


def report(name, ms, baseline_ms, target=None):
    compared = [f"{baseline_ms:.0f}", against(baseline_ms / ms, least=target)] if baseline_ms else ["", ""]
    row(name, f"{ms:.1f}", *compared)


def shade(rng, yardstick):
    """The tile fills all 1000 × 1000 pixels, so that both sides work on the same number."""
    design = tiles.TileDesign(8, scan_px=1320)
    scans = [design.draw(rng)[160:1160, 160:1160].copy() for _ in range(12)]
    for window, target in (3, 100), (5, None), (7, 200), (9, None):
        baseline_ms = yardstick["lcv_ms"](scans[0], window) if yardstick else None
        for method in "learned", "paper":
            recipe = taught(scans[:6], TrainingOptions("tile", ["shade"], "frame", method, window=window))
            report(f"shade {window}×{window}, {method}, 1000²", median_ms(scans[6:], recipe), baseline_ms, target)


def slate(rng, yardstick):
    good, faulty = [slates.draw(rng) for _ in range(12)], [slates.draw(rng, fault) for fault in slates.FAULTS]
    baseline_ms = yardstick["lbp_ms"](good[0]) if yardstick else None
    for name, checks, method, target in (
        ("all default checks", None, "learned", 5),
        ("geometry and texture, learned", ["geometry", "texture"], "learned", 8),
        ("geometry and texture, paper", None, "paper", 8),
    ):
        recipe = taught(good[:6], TrainingOptions("slate", checks, method=method, mm_per_px=slates.MM_PER_PX))
        for kind, scans in ("good", good[6:]), ("faulty", faulty):
            report(f"{name}, {kind} slate", median_ms(scans, recipe), baseline_ms, target)


def surface(rng, yardstick):
    """The yardstick reads the same pixels in grey."""
    design, printed = tiles.TileDesign(8, scan_px=1320), tiles.TileDesign(1)
    lines = {
        "colour tile of 1000²": ("tile", [design.draw(rng)[160:1160, 160:1160].copy() for _ in range(12)]),
        "fixed print on a belt, 1000²": ("tile", [printed.draw(rng) for _ in range(12)]),
        "slate": ("slate", [slates.draw(rng) for _ in range(12)]),
    }
    for name, (product, scans) in lines.items():
        grey = scans[0] if product == "slate" else scans[0][..., 1].copy()
        recipe = taught(scans[:6], TrainingOptions(product, ["surface"]))
        report(f"surface, {name}", median_ms(scans[6:], recipe), yardstick["lbp_ms"](grey) if yardstick else None, 5)


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    path = Path(sys.argv[1]) if sys.argv[1:] else None
    yardstick = runpy.run_path(str(path)) if path and path.is_file() else None
    heading("work (simulated parts)", "ms", "yardstick ms", "times faster")
    for section in shade, slate, surface:
        section(np.random.default_rng(2027), yardstick)


if __name__ == "__main__":
    main()
