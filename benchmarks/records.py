"""Exports from ten million records, and how long a new record waits while old ones are pruned.

usage: python -m benchmarks.records [MILLIONS]
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from acquisition.simulator import tiles
from benchmarks.common import heading, prepare_line, row, timed_command
from service.records import database, queries
from tests.daemon import Daemon, tilegate, write_line

SEEDS, LOT = 20, 100_000  # real records, of which all others are copies; parts in a lot
SOURCE = {"kind": "replay", "images": "scans", "parts_per_minute": 600}


def fill(folder, count):
    """Ten parts a second, up to now. Returns the line's file."""
    prepare_line(folder, "tile", tiles.TileDesign(8).draw, tiles.FAULTS, tiles.MM_PER_PX)
    assert tilegate("run", write_line(folder, "recipe", SOURCE | {"parts": SEEDS})).returncode == 0
    own = {"id": "n", "at_ms": f"{round(time.time() * 1000)} - 100 * ({count} - n)", "service_s": "n / 10"}
    own["lot"] = f"'lot ' || (n / {LOT})"
    with database.opened(folder / "state") as records:
        names = [column["name"] for column in records.execute("PRAGMA table_info(parts)")]
        columns = ", ".join(own.get(name, name) for name in names)
        records.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
            CREATE TEMP TABLE seeds (k INTEGER PRIMARY KEY, {", ".join(names)});
            INSERT INTO seeds SELECT id - 1, * FROM parts; DELETE FROM parts;
            WITH RECURSIVE ids(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < {count})
            INSERT INTO parts SELECT {columns} FROM ids CROSS JOIN seeds WHERE k = (n - 1) % {SEEDS};
            UPDATE recorder SET service_s = {count // 10}; PRAGMA journal_mode = WAL;
        """)
    return write_line(folder, "recipe", SOURCE)


def waits_ms(folder, keep_days, parts=200):
    """From a verdict at the PLC to its record, and how many parts were pruned meanwhile."""
    with (
        Daemon(write_line(folder, "recipe", SOURCE | {"parts": parts}, records={"keep_days": keep_days})) as daemon,
        contextlib.closing(database.connect(folder / "state")) as records,
    ):
        stored, first = {}, queries.id_range(records, queries.PartFilter())[0]
        while len(daemon.plc.results) < parts:
            stored.setdefault(queries.id_range(records, queries.PartFilter())[1], time.monotonic())
            time.sleep(0.002)
        pruned = queries.id_range(records, queries.PartFilter())[0] - first
    heard = [(r.part, at) for r, at in zip(daemon.plc.records, daemon.plc.received_at, strict=True) if r.kind == "R"]
    return [1000 * (min(t for last, t in stored.items() if last >= part) - at) for part, at in heard[:-5]], pruned


def main():
    count = int(float(sys.argv[1]) * 10**6) if sys.argv[1:] else 10**7
    with tempfile.TemporaryDirectory() as scratch:
        config = fill(folder := Path(scratch), count)
        print(f"{count} records take {(folder / 'state' / database.FILE).stat().st_size / count:.0f} bytes each.")
        with database.opened(folder / "state") as records:
            since, until = (queries.part(records, count // 2 + offset)["time"] for offset in (0, LOT))
        heading("export of 100,000", "s")
        for name, choice in ("lot", ["--lot", "lot 3"]), ("time", ["--since", since, "--until", until]):
            for kind in [], ["--json"]:
                seconds, output = timed_command("records", "export", config, *choice, *kind)
                assert output.count("\n") == LOT + (not kind)
                row(f"by {name}, {'JSON' if kind else 'CSV'}", f"{seconds:.1f}")
        heading("from verdict to record", "parts pruned", "median ms", "worst ms")
        for name, keep_days in ("not pruning", 730), ("pruning", 1):
            waits, pruned = waits_ms(folder, keep_days)
            row(name, pruned, f"{np.median(waits):.0f}", f"{max(waits):.0f}")


if __name__ == "__main__":
    main()
