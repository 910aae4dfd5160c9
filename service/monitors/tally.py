"""Running figures for `status`, the dashboard and the metrics."""

from bisect import bisect_left
from collections import Counter, deque

from service.monitors.rolling_yield import RECENT, RollingYield
from service.verdict import Reason, Verdict

_RATE_S = 60  # over which the rate is taken
_AGES_S = 0.025, 0.05, 0.1, 0.2, 0.5, 1.0, float("inf")


class Tally:
    """Counts verdicts and lost processes from the daemon's start, and the yield and rate of the product in force."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=RECENT)
        self.recent = RollingYield()
        self.reasons = {reason.label: 0 for reason in Reason}
        self.ages, self.age_sum_s = dict.fromkeys(map(str, _AGES_S), 0), 0.0
        self.losses: Counter[str] = Counter()  # by role

    def forget_recent(self) -> None:
        self._times.clear()
        self.recent = RollingYield()

    def count(self, verdict: Verdict, now: float) -> None:
        code, age_s = verdict.judgement.code, now - verdict.last_row_at
        self._times.append(now)
        self.recent.count(code)
        if code:
            self.reasons[Reason(code).label] += 1
        self.ages[str(_AGES_S[bisect_left(_AGES_S, age_s)])] += 1
        self.age_sum_s += age_s

    def count_loss(self, role: str) -> None:
        self.losses[role] += 1

    def parts_per_minute(self, now: float) -> float:
        """The wait since the last part counts only once it is longer than usual, so a steady rate reads steady."""
        if not (times := [at for at in self._times if now - at < _RATE_S]):
            return 0
        between_parts = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
        return 60 * min(between_parts, len(times) / max(now - times[0], 1e-3))

    def last_part_s_ago(self, now: float) -> float | None:
        return round(now - self._times[-1], 1) if self._times else None
