"""Binding the PLC's own numbers to parts. No sockets and no clock."""

from collections import deque
from dataclasses import dataclass, field

_MOST_WAITING = 256
_WARY_PARTS, _WARY_S = 2, 0.25


@dataclass(slots=True)
class _Offer:
    number: int
    at: float
    part: int | None = None


@dataclass(frozen=True, slots=True)
class Match:
    """The PLC's number for a part that has just come."""

    number: int  # 0 unless it is sure
    doubtful: tuple[int, ...] = ()  # earlier parts whose number this one could as well have had
    open_until: float = field(default=0.0, compare=False)  # a part that comes before then would make this one doubtful


class Tracker:
    """Matches the PLC's numbers with parts.

    A number belongs to the one part that reaches the camera within the window after it, or to none.

    If either side is held up for as long as parts are apart, a part falls in its neighbour's window. That always begins
    with a number or a part left over, so the matches that follow close on one are not trusted.
    """

    def __init__(self, window_s: tuple[float, float]) -> None:
        self._earliest, self._latest = window_s
        self._offers: deque[_Offer] = deque(maxlen=_MOST_WAITING)
        self._wary_parts, self._wary_until = 0, 0.0

    def offer(self, number: int, now: float) -> None:
        self._offers.append(_Offer(number, now))

    def arrive(self, part: int, at: float) -> Match:
        while self._offers and at - self._offers[0].at > self._latest:
            if (lapsed := self._offers.popleft()).part is None:
                self._wary_parts, self._wary_until = _WARY_PARTS, lapsed.at + self._latest + _WARY_S
        fitting = [offer for offer in self._offers if at - offer.at >= self._earliest]
        earlier = tuple(offer.part for offer in fitting if offer.part is not None)
        for offer in fitting:
            offer.part = part
        if len(fitting) != 1 or earlier:
            self._wary_parts, self._wary_until = _WARY_PARTS, at + _WARY_S
            return Match(0, earlier)
        self._wary_parts -= 1
        if self._wary_parts >= 0 and at < self._wary_until:
            return Match(0)
        return Match(fitting[0].number, open_until=fitting[0].at + self._latest)
