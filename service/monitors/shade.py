"""Monitors of the running shade, fed each part's trend in belt order. They warn; they never move the reference."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from service.inspection.shade.words import shift_words
from service.monitors.notice import Notice
from service.verdict import Trend

_SMOOTHING = 0.12  # the weight of the newest tile in the running shade
_WARN_AT, _CLEAR_AT = 0.5, 0.2  # shares of the limit
_FAULTY = 1.5  # a tile with a higher score says nothing about the running shade
_RECENT = 40  # tiles
_STEADY = 24  # of those, in one new shade
_SAME_SHADE = 1.0  # limits from the middle of that shade
_STILL = 0.25  # limits between its older and its newer tiles


def _in_words(shift: Sequence[float]) -> dict[str, Any]:
    return {"shift": [round(value, 2) for value in shift], "words": shift_words(shift)}


def _middle(vectors: Iterable[Sequence[float]]) -> list[float]:
    return list(map(median, zip(*vectors, strict=True)))


class Drift:
    """Warns when the running shade nears the limit.

    Follows the tiles that pass or nearly do, so that a faulty one is not taken for a drift.
    """

    def __init__(self) -> None:
        self._running: list[float] = []  # the shift, and then the vector
        self.warned = False

    def see(self, trend: Trend) -> Notice | None:
        if (score := math.hypot(*trend.vector)) > _FAULTY:
            return None
        values = [value / max(score, 1) for value in trend.shift + trend.vector]
        before = self._running or [0.0] * len(values)
        self._running = [old + _SMOOTHING * (new - old) for old, new in zip(before, values, strict=True)]
        share = math.hypot(*self._running[3:])
        if (share > _CLEAR_AT if self.warned else share > _WARN_AT) == self.warned:
            return None
        self.warned = not self.warned
        if not self.warned:
            return Notice("shade_drift_cleared", False, {"action": "None. The shade is back near its reference."})
        action = "Check the glaze, the printer, the kiln and the lamp, before rejects begin."
        fields = {**_in_words(self._running[:3]), "share_of_limit": round(share, 2), "action": action}
        fields["cause"] = f"the running shade is {fields['words']}"
        return Notice("shade_drift", True, fields)


class NewShade:
    """Proposes a class, once, when most recent tiles are rejected in one shade that is not moving."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, Trend] | None] = deque(maxlen=_RECENT)  # None for a tile that passed
        self._proposed: deque[tuple[int, list[float]]] = deque(maxlen=20)

    def see(self, part: int, trend: Trend) -> Notice | None:
        known = (math.dist(trend.vector, at) < _SAME_SHADE for of, at in self._proposed if of == trend.reference)
        if math.hypot(*trend.vector) <= 1 or any(known):
            self._recent.append(None)
            return None
        self._recent.append((part, trend))
        near = [seen for seen in self._recent if seen and seen[1].reference == trend.reference]
        near = [seen for seen in near if math.dist(seen[1].vector, trend.vector) < 1.5 * _SAME_SHADE]
        if len(near) < _STEADY:
            return None
        vectors = [seen.vector for _, seen in near]
        middle, half = _middle(vectors), len(near) // 2
        alike = sum(math.dist(vector, middle) < _SAME_SHADE for vector in vectors)
        if alike < _STEADY or math.dist(_middle(vectors[:half]), _middle(vectors[half:])) > _STILL:
            return None
        self._proposed.append((trend.reference, middle))
        self._recent.clear()
        fields = {"nearest_class": trend.reference, "first_id": near[0][0], "last_id": part}
        action = (
            f"If this shade can be sold, run: tilegate recipe accept CONFIG {near[0][0]}-{part} --shade-class NUMBER"
        )
        shift = _middle(seen.shift for _, seen in near)
        return Notice("shade_class_proposed", True, {**_in_words(shift), **fields, "action": action})


class ShadeWatch:
    """Watches for drift and for a new shade.

    For one version of one recipe.
    """

    def __init__(self) -> None:
        self.drift, self._new_shade = Drift(), NewShade()

    def see(self, part: int, trend: Trend) -> list[Notice]:
        return [notice for notice in (self.drift.see(trend), self._new_shade.see(part, trend)) if notice]
