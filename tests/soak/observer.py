"""Holds what the PLC heard, and the exported records, against what the belt carried."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

from service.verdict import Reason
from tests.soak.plant import POOL

GRACE_S, DEADLINE_S = 3, 1
DATED_WITHIN_S = 0.01  # a frame that waited is dated by its timestamp, and the camera's delay after that varies
SAME_MEASURES = 0.15  # corners are given to a tenth of a pixel
BLURRED_IN_A_ROW = 6  # parts, from which on none may pass


def _measures(checks):
    if set(checks) != {"geometry", "shade", "surface"}:
        return np.inf
    return np.r_[
        np.ravel(checks["geometry"]["corners"]), checks["shade"]["shift"], [each["score"] for each in checks.values()]
    ]


def identify(plant, results, records):
    """Which part of the belt each inspected result is of. A scan is known by its measures, which no other comes near.

    The sensor's noise on the ground may move them a little.
    """
    known = np.array([_measures(judgement.fields()["checks"]) for judgement in plant.judgements])
    assert np.sort(np.abs(known[:, None] - known).max(2), axis=1)[:, 1].min() > 2 * SAME_MEASURES
    times, found, place = [sent.at for sent in plant.sent], {}, 0
    for _, at, result in results:
        apart = np.abs(known - _measures(records.get(result.part, {}).get("checks", {}))).max(1)
        scan = int(apart.argmin()) if apart.min() < SAME_MEASURES else None
        sent_at = at - (at * 1000 - result.clock_ms) % 100_000 / 1000
        first = max(place, bisect_left(times, sent_at - result.age_ms / 1000 - DATED_WITHIN_S))
        candidates = (i for i in range(first, bisect_left(times, at + 0.1)) if plant.sent[i].scan == scan)
        if (part := next(candidates, None)) is not None:
            found[result.part], place = part, part + 1
            plant.most_too_young_s = max(plant.most_too_young_s, sent_at - result.age_ms / 1000 - times[part])
    return found


def observe(plant, exported, spells, faults):
    """What broke each promise, and for each fault the seconds from its end until every part was inspected again."""
    heard, records = plant.plc.heard, {record["id"]: record for record in exported}
    results = [each for each in heard if each[2].kind == "R"]
    found = identify(plant, results, records)
    passes = [result for *_, result in results if result.status == "P"]

    missed, resumed = set(range(len(plant.sent))) - set(found.values()), []
    for name, began, ended in faults:  # a part is still on its way for up to the deadline
        excused = {i for i in missed if began - DEADLINE_S <= plant.sent[i].at <= ended + GRACE_S}
        resumed.append((name, max([plant.sent[i].at - ended for i in excused] + [0])))
        missed -= excused
    held_up = [(began, ended + 0.5) for name, began, ended in faults if name == "SIGSTOP hub"]
    return resumed, {
        "passed uninspected, or bad": [
            r.part for r in passes if r.part not in found or plant.bad[plant.sent[found[r.part]].scan]
        ],
        "passed well out of focus": [r.part for r in passes if _long_blurred(plant.sent, found.get(r.part, 0))],
        "ids repeated or out of order": [b[2].part for a, b in pairwise(results) if b[2].part <= a[2].part],
        "verdicts missing while the heartbeat ran": [
            f"{part} (after {_fault_before(faults, at)})" for part, at in _missing(heard, found)
        ],
        "verdicts past the deadline while the hub ran": [
            r.part
            for _, at, r in results
            if r.age_ms > 1000 * DEADLINE_S and (r.status == "P" or not any(a <= at <= b for a, b in held_up))
        ],
        "records unlike what the PLC got": [r.part for *_, r in results if not _agrees(r, records.get(r.part))],
        "stops of the hub with no blind spell": held_up[sum("did not run" in spell["cause"] for spell in spells) :],
        "parts not inspected, outside the 3 s after a fault": sorted(missed),
    }


def _fault_before(faults, at):
    return next((name for name, began, _ in reversed(faults) if began <= at), "the start")


def _long_blurred(sent, part):
    return all(each.scan >= POOL for each in sent[max(part - BLURRED_IN_A_ROW + 1, 0) : part + 1])


def _agrees(result, record):
    if record is None:
        return False
    code = Reason[record["reasons"][0].upper()] if record["reasons"] else 0
    stored = record["verdict"] == "pass", code, record["grade"], record["recipe"]
    return stored == (result.status == "P", result.code, result.grade, result.recipe)


def _missing(heard, found):
    """On one connection no id is skipped, and while the state stays ready there is an id for every part."""
    anchor, ready_since = None, 0.0
    for (link, at, before), (same_link, then, record) in pairwise(heard):
        if link == same_link and before.part and record.part != before.part + (record.kind == "R"):
            yield f"{record.part}, next to {before.part}", then
        if link != same_link or then - at > 0.5 or (record.kind == "H" and record.status != "R"):
            anchor, ready_since = None, then
        if record.kind == "R" and record.part in found:
            if anchor and found[record.part] - found[anchor] != record.part - anchor:
                yield f"{record.part}, {found[record.part] - found[anchor]} parts on from {anchor}", then
            # A part that waited in the camera was seen before the line was ready again.
            anchor = record.part if then - record.age_ms / 1000 >= ready_since else None
