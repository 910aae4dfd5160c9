"""The PLC socket's record of 48 bytes, in both directions. docs/plc.md describes the fields."""

import math
from typing import NamedTuple

from service.plc.state import Fault, LineState, State
from service.verdict import Reason, Verdict

RECORD_BYTES = 48


class Record(NamedTuple):
    """One line on the PLC socket: a result or a heartbeat. The other protocols take their values from it too."""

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

    def words(self) -> str:
        if self.kind == "H":
            fault = f": {Fault(self.code).name.lower()}" if self.code else ""
            return f"{State(self.status).name.lower()}{fault}, recipe {self.recipe}"
        if self.status != "P":
            return f"reject: {Reason(self.code).label}"
        return "pass, second grade" if self.grade == 2 else "pass"

    @classmethod
    def decode(cls, line: bytes) -> Record:
        kind, part, status, *numbers = line.decode("ascii").split(",")
        return cls(kind, int(part), status, *map(int, numbers))


def _clock_ms(now: float) -> int:
    return int(now * 1000) % 100_000


def result(verdict: Verdict, now: float, pass_lifetime_s: float = math.inf) -> Record:
    """A pass that is older than its lifetime reads as late: by then the PLC may take it for another part's."""
    judgement, age_s = verdict.judgement, now - verdict.last_row_at
    reasons = judgement.reasons
    if not reasons and age_s > pass_lifetime_s:
        reasons = [Reason.LATE]
    sorting = (0, 0, 0) if reasons else (judgement.grade, judgement.shade_class, judgement.calibre_class)
    status, code, age_ms = "F" if reasons else "P", reasons[0].value if reasons else 0, round(age_s * 1000)
    tail = verdict.recipe.number, verdict.plc_number, min(max(age_ms, 0), 9999), _clock_ms(now)
    return Record("R", verdict.part, status, code, *sorting, *tail)


def heartbeat(line: LineState, now: float) -> Record:
    return Record("H", line.last_part, line.state.value, line.fault.value, recipe=line.recipe, clock_ms=_clock_ms(now))
