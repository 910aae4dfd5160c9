"""The daemon under seeded faults, watched from outside. It mounts a small disk, so run it under `unshare -rm`.

usage: python -m tests.soak FAULTS PARTS    at least so many of each; with no faults, it measures growth in memory
"""

import contextlib
import gc
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from service.verdict import Reason
from tests.soak.faults import FAULTS, RATE, ROLES
from tests.soak.observer import DEADLINE_S, GRACE_S, observe
from tests.soak.plant import Plant
from tests.waiting import wait_until

CALM_S = 0.5  # in which every part must be inspected, beside the deadline before the next fault
LOAD = 0.3  # of the capacity of two workers, with no faults: the belt and the other processes share their cores
MOST_GROWTH = 0.02


def with_faults(plant, count, parts):
    names, faults, shuffle = [], [], random.Random(0).sample
    while len(faults) < count or len(plant.sent) < parts:
        names = names or shuffle(list(FAULTS), len(FAULTS))
        began, before = time.monotonic(), len(plant.sent)
        FAULTS[name := names.pop()](plant)
        faults.append((name, began, time.monotonic()))
        plant.burst_sizes += [len(plant.sent) - before] * (name == "burst")
        plant.run_belt(GRACE_S + CALM_S + DEADLINE_S, RATE)
    return faults


def without_faults(plant, parts):
    """By how much each process grew over the second half."""
    sizes = []
    for share in 0.5, 1:
        while len(plant.sent) < share * parts:
            plant.run_belt(1, min(4 * RATE, LOAD * plant.capacity))
        time.sleep(0.5)
        pids = [(role, pid) for role in ("hub", *ROLES) for pid in plant.pids(role)]
        sizes.append({(role, pid): psutil.Process(pid).memory_info().rss for role, pid in pids})
    for (role, pid), size in sizes[1].items():
        print(f"{role}: {size / 2**20:.0f} MB, {size / sizes[0][role, pid] - 1:+.2%} over the second half")
    return [role for (role, pid), size in sizes[1].items() if size >= (1 + MOST_GROWTH) * sizes[0][role, pid]]


def main(count, parts):
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Plant(Path(scratch), 5 if count else 3)) as plant:
        gc.disable()  # a full collection would stop the belt
        wait_until(lambda: plant.plc.heard and plant.plc.heard[-1][2].status == "R", 300)
        faults, grown = (with_faults(plant, count, parts), []) if count else ([], without_faults(plant, parts))
        time.sleep(DEADLINE_S)
        plant.daemon.__exit__()
        records = [*plant.lost_with_the_journal, *plant.records()]
        resumed, broken = observe(plant, records, plant.records("--what", "spells"), faults)
    codes = Counter(record.code for *_, record in plant.plc.heard if record.kind == "R")
    print(f"{len(plant.sent)} simulated parts, {len(faults)} faults; the PLC got", end=" ")
    print(", ".join(f"{n} {Reason(code).label if code else 'pass'}" for code, n in sorted(codes.items())))
    print(f"No age was understated by more than {plant.most_too_young_s * 1000:.0f} ms.")
    if plant.burst_sizes:
        print(
            f"Bursts carried at least {min(plant.burst_sizes) / plant.capacity:.1f} times the capacity of two workers."
        )
    for name in sorted({name for name, _ in resumed}):
        print(f"{name}: every part was inspected again within {max(s for each, s in resumed if each == name):.2f} s")
    for promise, cases in (broken | ({} if count else {"processes that grew by 2%": grown})).items():
        print(f"{promise}: {len(cases)}", *cases[:12])
    return any(broken.values()) or bool(grown)


sys.exit(main(*map(int, sys.argv[1:])))
