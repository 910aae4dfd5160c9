"""The daemon under a source that does not wait, timed at a PLC client. Then the same with processes killed.

usage: python -m benchmarks.latency [SECONDS]
"""

import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from acquisition.simulator import slates, tiles
from benchmarks.common import heading, prepare_line, row
from service.verdict import Reason
from tests.daemon import Daemon, write_line


def run(folder, per_minute, parts, meddle=lambda daemon: None):
    source = {"kind": "replay", "images": "scans", "parts_per_minute": per_minute, "parts": parts}
    with Daemon(write_line(folder, "recipe", source, state_dir=tempfile.mkdtemp(dir=folder))) as daemon:
        daemon.plc.wait_for_results(1)
        meddle(daemon)
        while len(daemon.plc.results) < parts - 5 and daemon.process.poll() is None:
            time.sleep(0.2)
        workers = filter(Path.exists, (Path(f"/proc/{pid}/status") for pid in daemon.pids("worker")))
        status = "".join(map(Path.read_text, workers))
        daemon.finish()
    return daemon.plc, max(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) / 1024


def latencies_ms(plc):
    """The age when sent, and the time from then to the client: the record's clock is this machine's."""
    received = zip(plc.records, plc.received_at, strict=True)
    return [r.age_ms + (at * 1000 - r.clock_ms) % 100_000 for r, at in received if r.kind == "R"]


def kill_in_turn(daemon):
    rng = np.random.default_rng(0)
    for role in ["worker", "acquisition"] * 5:
        time.sleep(rng.uniform(1.5, 2))
        os.kill(daemon.pids(role)[-1], signal.SIGKILL)


def main():
    seconds = int(sys.argv[1]) if sys.argv[1:] else 60
    with tempfile.TemporaryDirectory() as scratch:
        tile, slate = Path(scratch, "tile"), Path(scratch, "slate")
        prepare_line(tile, "tile", tiles.TileDesign(8).draw, tiles.FAULTS, tiles.MM_PER_PX)
        prepare_line(slate, "slate", slates.draw, slates.FAULTS, slates.MM_PER_PX)
        heading("line (simulated parts)", "inspected", "median ms", "99% ms", "worst ms", "worker MB")
        for name, folder in ("300 tiles of 1000² a minute", tile), ("300 slates a minute", slate):
            plc, megabytes = run(folder, 300, 5 * seconds)
            inspected = sum(record.code < Reason.LATE for record in plc.results)
            figures = [*np.quantile(latencies_ms(plc), [0.5, 0.99, 1]), megabytes]
            row(name, f"{inspected} of {5 * seconds}", *(f"{figure:.0f}" for figure in figures))

        plc, _ = run(tile, 300, 150, kill_in_turn)
        once = [record.part for record in plc.results] == list(range(1, 151))
        lost = Counter(Reason(record.code).label for record in plc.results if record.code >= Reason.LATE)
        print(f"\nkill -9 of a worker and of acquisition, five times each: one verdict a part, in order: {once}")
        print(f"not inspected: {dict(lost)}; worst {max(latencies_ms(plc)):.0f} ms")


if __name__ == "__main__":
    main()
