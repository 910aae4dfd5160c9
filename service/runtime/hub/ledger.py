"""One verdict for each part, in belt order, by its deadline. No sockets and no clock: times are passed in."""

import math
from dataclasses import dataclass

from service.verdict import Judgement, Reason, RecipeRef, Verdict

LEAVE_EARLY_S = 0.02  # so that a late reject has left by the deadline, and not just after
_LAG_S = 0.1  # within which acquisition usually reports its progress
NO_MATCH = Judgement.refused(Reason.NO_MATCH, "it has no sure match with a number from the PLC")


@dataclass(slots=True)
class _Entry:
    recipe: RecipeRef
    plc_number: int
    lot: str
    calibration: str
    window_ends_at: float = -math.inf  # of its number from the PLC
    last_row_at: float | None = None
    judgement: Judgement | None = None


class Ledger:
    """The parts that have come and have not yet had their verdict, in belt order.

    Each part that is opened leaves `due` exactly once, after all those before it. It leaves by its deadline, as a late
    reject if need be, and no pass leaves later than that.
    """

    def __init__(self, deadline_s: float) -> None:
        self.deadline_s = deadline_s
        self._entries: dict[int, _Entry] = {}  # in belt order
        self._latest_row_at = float("-inf")
        self.announced_up_to = -math.inf  # every part that came before this time has been opened

    @property
    def _allowed_s(self) -> float:
        return self.deadline_s - LEAVE_EARLY_S

    def __len__(self) -> int:
        return len(self._entries)

    def open(self, part: int, recipe: RecipeRef, plc_number: int = 0, lot: str = "", calibration: str = "") -> None:
        self._entries[part] = _Entry(recipe, plc_number, lot, calibration)

    def hold(self, part: int, window_ends_at: float) -> None:
        """Until then another part may come and claim its number, so a pass waits, as far as its deadline allows."""
        self._entries[part].window_ends_at = window_ends_at

    def withdraw_number(self, part: int) -> None:
        """Its match has become doubtful. That overrides any judgement, unless the part has left."""
        if entry := self._entries.get(part):
            entry.plc_number, entry.judgement = 0, NO_MATCH

    def is_settled(self, part: int) -> bool:
        return self._entries[part].judgement is not None

    def open_parts(self) -> list[int]:
        """Those whose last row has not come, the oldest first."""
        return [part for part, entry in self._entries.items() if entry.last_row_at is None]

    def close(self, part: int, last_row_at: float) -> float:
        """Start the clock of the oldest open part, and return when its judgement is due."""
        # A part never falls due before the one ahead of it, which would hold it past its deadline.
        self._latest_row_at = self._entries[part].last_row_at = max(last_row_at, self._latest_row_at)
        return self._latest_row_at + self._allowed_s

    def settle(self, part: int, judgement: Judgement) -> None:
        """The first judgement stands. One for a part that has left is dropped."""
        entry = self._entries.get(part)
        if entry and entry.judgement is None:
            entry.judgement = judgement

    def next_due_at(self) -> float:
        head = next(iter(self._entries.values()), None)
        return float("inf") if head is None or head.last_row_at is None else head.last_row_at + self._allowed_s

    def due(self, now: float) -> list[Verdict]:
        """The verdicts that leave now. No pass leaves after its deadline, even if it was judged before."""
        verdicts = []
        for part, entry in self._entries.items():
            if entry.last_row_at is None:
                break
            judgement = entry.judgement
            overdue_s = now - entry.last_row_at - self._allowed_s
            if (judgement is None and overdue_s >= 0) or (judgement and judgement.passed and overdue_s > LEAVE_EARLY_S):
                judgement = Judgement.refused(Reason.LATE, "there was no result by the deadline")
            if judgement and judgement.passed and entry.window_ends_at > self.announced_up_to:
                if overdue_s < 0:
                    break
                if entry.window_ends_at < now - _LAG_S:  # acquisition is held up, and may be holding such a part
                    entry.plc_number, judgement = 0, NO_MATCH
            if judgement is None:
                break
            labels = entry.plc_number, entry.lot, entry.calibration
            verdicts.append(Verdict(part, entry.recipe, entry.last_row_at, judgement, *labels))
        for verdict in verdicts:
            del self._entries[verdict.part]
        return verdicts
