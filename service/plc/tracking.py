"""Binding the PLC's own numbers to parts. No sockets and no clock."""

from collections import deque
from dataclasses import dataclass

_MOST_WAITING = 256


@dataclass(slots=True)
class _Offer:
    number: int
    at: float
    part: int | None = None


@dataclass(frozen=True, slots=True)
class Match:
    number: int  # 0 unless it is sure
    doubtful: tuple[int, ...] = ()  # earlier parts whose number this one could as well have had


class Tracker:
    """A number belongs to the one part that reaches the camera within the window after it, or to none."""

    def __init__(self, window_s: tuple[float, float]) -> None:
        self._earliest, self._latest = window_s
        self._offers: deque[_Offer] = deque(maxlen=_MOST_WAITING)

    def offer(self, number: int, now: float) -> None:
        self._offers.append(_Offer(number, now))

    def arrive(self, part: int, at: float) -> Match:
        while self._offers and at - self._offers[0].at > self._latest:
            self._offers.popleft()
        fitting = [offer for offer in self._offers if at - offer.at >= self._earliest]
        earlier = tuple(offer.part for offer in fitting if offer.part is not None)
        for offer in fitting:
            offer.part = part
        return Match(fitting[0].number if len(fitting) == 1 and not earlier else 0, earlier)
