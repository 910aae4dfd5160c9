"""The PLC socket's record of 48 bytes, in both directions. docs/plc.md describes the fields."""

from typing import NamedTuple

from service.plc.state import LineState
from service.verdict import Verdict

RECORD_BYTES = 48


class Record(NamedTuple):
    kind: str  # R or H
    part: int
    status: str  # P or F; in a heartbeat, the state
    code: int  # the reason; in a heartbeat, the fault
    grade: int = 0
    shade_class: int = 0
    calibre_class: int = 0
    recipe: int = 0
    plc_number: int = 0
    age_ms: int = 0
    clock_ms: int = 0

    def encode(self) -> bytes:
        return "{},{:010},{},{:02},{},{:02},{},{:04},{:05},{:04},{:05}\r\n".format(*self).encode("ascii")

    @classmethod
    def decode(cls, line: bytes) -> "Record":
        kind, part, status, *numbers = line.decode("ascii").split(",")
        return cls(kind, int(part), status, *map(int, numbers))


def _clock_ms(now: float) -> int:
    return int(now * 1000) % 100_000


def result(verdict: Verdict, now: float) -> Record:
    reasons = verdict.judgement.reasons
    return Record(
        "R",
        verdict.part,
        "F" if reasons else "P",
        reasons[0].value if reasons else 0,
        grade=verdict.judgement.grade,
        calibre_class=verdict.judgement.sorted_as("geometry"),
        shade_class=verdict.judgement.sorted_as("shade"),
        recipe=verdict.recipe.number,
        age_ms=min(max(round((now - verdict.last_row_at) * 1000), 0), 9999),
        clock_ms=_clock_ms(now),
    )


def heartbeat(line: LineState, now: float) -> Record:
    return Record("H", line.last_part, line.state.value, line.fault.value, recipe=line.recipe, clock_ms=_clock_ms(now))
