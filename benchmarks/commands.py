"""Each command, from its start to its exit.

usage: python -m benchmarks.commands
"""

import os
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np

from acquisition.images import write_image
from acquisition.simulator import tiles
from benchmarks.common import against, heading, row, timed_command
from benchmarks.scans import USUAL
from tests.daemon import Daemon, write_line

COPIES = 10  # of the 40 test images, for a folder that outweighs the start


def main(folder):
    def report(name, *arguments, runs=1, most=None, **options):
        seconds = statistics.median(timed_command(*arguments, cwd=folder, **options)[0] for _ in range(runs))
        row(name, against(seconds, most=most))
        return seconds

    rng, design = np.random.default_rng(2031), tiles.TileDesign(USUAL)
    for i in range(20):
        write_image(folder / f"good/{i}.png", design.draw(rng))
    for i in range(40):
        fault = None if i % 10 else tiles.FAULTS[i // 10]
        write_image(folder / f"set/test/{fault or 'good'}/{i}.png", design.draw(rng, fault))
    (folder / "many").mkdir()
    for i, path in enumerate(list(folder.glob("set/test/*/*.png")) * COPIES):
        shutil.copy(path, folder / f"many/{i}.png")

    heading("command, on tiles of 1000² with all default checks", "s")
    report("--help", "--help", runs=5, most=0.3)
    report("train, 20 parts", "train", "good", "--product", "tile", "--out", "recipe", "--allow-blind")
    one, cold = ("inspect", "good/0.png", "--recipe", "recipe"), os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    report("inspect one, with the first compile", *one, most=60, env=cold)
    report("inspect one, just after", *one, runs=3, most=2, env=cold)
    report("evaluate 40", "evaluate", "set", "--recipe", "recipe")
    alone, paired = (
        report(f"inspect {40 * COPIES}, --jobs {jobs}", "inspect", "many", "--recipe", "recipe", "--jobs", jobs)
        for jobs in (1, 2)
    )
    row("times faster with two jobs", against(alone / paired, least=1.7))
    source = {"kind": "replay", "images": "many", "parts_per_minute": 600}
    with Daemon(config := write_line(folder, "recipe", source, records={"one_pass_in": 1})) as daemon:
        daemon.plc.wait_for_results(40)
        for command in ["status"], ["records", "lot"]:
            report(" ".join(command), *command, config)
        report("recipe select", "recipe", "select", config, 1)
    for command in "export", "report", "rejudge":
        report(f"records {command}, {len(daemon.plc.results)} parts", "records", command, config)
    report("doctor", "doctor", config)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
