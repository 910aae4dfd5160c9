"""Notices a streak in the same columns of one part after another. Those parts go on being rejected."""

from service.monitors.notice import Notice
from service.verdict import Streak

_IN_A_ROW = 4  # parts, to raise the alarm and to clear it
_SAME_WITHIN_PX = 12


class StreakWatch:
    """Raises an alarm when several parts in a row have a streak in the same columns."""

    def __init__(self) -> None:
        self._runs: list[list[Streak]] = []  # each of its last few parts
        self._clean = 0
        self.warned = False

    def see(self, streaks: tuple[Streak, ...]) -> Notice | None:
        self._runs = [[*self._before(streak), streak][-_IN_A_ROW:] for streak in streaks]
        self._clean = 0 if any(len(run) > 1 for run in self._runs) else self._clean + 1
        if self.warned and self._clean >= _IN_A_ROW:
            self.warned = False
            return Notice("streak_cleared", False, {"action": "None."})
        run = next((run for run in self._runs if len(run) == _IN_A_ROW), None)
        if self.warned or run is None:
            return None
        self.warned = True
        if 2 * sum(streak.off_part for streak in run) > len(run):
            cause, action = "a dirty camera window: it shows on the belt too", "Clean the window."
        else:
            cause, action = (
                "a dirty camera window or a blocked printer nozzle",
                "Clean the window, then check the printer.",
            )
        return Notice("streak", True, {"columns": [run[-1].first, run[-1].last], "cause": cause, "action": action})

    def _before(self, streak: Streak) -> list[Streak]:
        low, high = streak.first - _SAME_WITHIN_PX, streak.last + _SAME_WITHIN_PX
        return next((run for run in self._runs if run[-1].first <= high and run[-1].last >= low), [])
