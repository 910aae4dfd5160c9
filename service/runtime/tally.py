"""Running figures for `status`, the dashboard and the metrics."""

from bisect import bisect_left
from collections import Counter, deque
from typing import Any

from service.verdict import Reason, Verdict

_RECENT = 200  # parts
_RATE_S = 60
_AGES_S = 0.025, 0.05, 0.1, 0.2, 0.5, 1.0, float("inf")


class Tally:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque(maxlen=_RECENT)  # time and code
        self._reasons = dict.fromkeys(Reason, 0)
        self._ages, self._age_sum_s = [0] * len(_AGES_S), 0.0
        self.losses: Counter[str] = Counter()  # of processes, by role

    def forget_recent(self) -> None:
        self._recent.clear()

    def count(self, verdict: Verdict, now: float) -> None:
        self._recent.append((now, code := verdict.judgement.code))
        if code:
            self._reasons[Reason(code)] += 1
        self._ages[bisect_left(_AGES_S, now - verdict.last_row_at)] += 1
        self._age_sum_s += now - verdict.last_row_at

    def figures(self, now: float) -> dict[str, Any]:
        times = [at for at, _ in self._recent if now - at < _RATE_S]
        inspected = [code for _, code in self._recent if code < Reason.LATE]
        # The wait since the last part counts only once it is longer than the usual, so that a steady rate reads steady.
        rate = (
            min((len(times) - 1) / max(times[-1] - times[0], 1e-3), len(times) / max(now - times[0], 1e-3))
            if times
            else 0
        )
        return {
            "parts_per_minute": round(60 * rate, 1),
            "yield": round(inspected.count(0) / len(inspected), 4) if inspected else None,
            "recent": {"inspected": len(inspected), "not_inspected": len(self._recent) - len(inspected)},
            "last_part_s_ago": round(now - self._recent[-1][0], 1) if self._recent else None,
            "reasons": {reason.label: count for reason, count in self._reasons.items()},
            "ages": {"up_to_s": dict(zip(map(str, _AGES_S), self._ages, strict=True)), "sum_s": self._age_sum_s},
            "processes_lost": dict(self.losses),
        }
