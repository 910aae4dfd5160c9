"""Blocks of rows and the sensor's signal in; one announcement and then one scan per part out, in belt order.

Rows are numbered from the first that the assembler was given. Nothing depends on where the borders of blocks fall.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from acquisition.rows import Framing, Rows


@dataclass(frozen=True, slots=True)
class Arrival:
    """The first evidence of a part."""


@dataclass(frozen=True, slots=True)
class Scan:
    """The oldest part that has arrived is complete. If it has no pixels, `cause` says why."""

    pixels: np.ndarray | None
    last_row_at: float
    first_row: int = 0
    rows_lost: bool = False
    cause: str = ""
    unlit: bool = False
    on_time: bool = True  # False if the time of any of its rows is unsure


class Debouncer:
    """Finds the edges of a signal that last, each at the row where it began."""

    def __init__(self, rows: int) -> None:
        self._rows, self.level = max(rows, 1), False
        self._changed_at: int | None = None
        self.settled = 0  # no edge before this row is still to be found

    def edges(self, sensor: np.ndarray, start: int) -> Iterator[tuple[int, bool]]:
        flips = np.flatnonzero(np.diff(sensor, prepend=self.level ^ (self._changed_at is not None))) + start
        stop = start + len(sensor)
        for row in [*flips.tolist(), stop]:
            if self._changed_at is not None and row - self._changed_at >= self._rows:
                self.level = not self.level
                yield self._changed_at, self.level
                self._changed_at = None
            if row < stop:
                self._changed_at = row if self._changed_at is None else None
        self.settled = stop if self._changed_at is None else self._changed_at


@dataclass(slots=True)
class _Part:
    """Its rows are those of the sensor's signal, before the offset."""

    first: int
    stop: int | None = None  # known once the sensor has let go
    cause: str = ""


class Assembler:
    """Cuts a stream of rows into scans.

    A scan is the rows for which the sensor is on, and a margin at each end. Close parts share their gap.
    """

    def __init__(self, framing: Framing) -> None:
        self._framing, self._signal = framing, Debouncer(framing.debounce)
        self._kept: deque[tuple[int, Rows]] = deque()  # blocks, each with the number of its first row
        self._lost: deque[tuple[int, int, str]] = deque()
        self._unsure: deque[tuple[int, int]] = deque()
        self._parts: deque[_Part] = deque()
        self._row = 0
        self._sensed_since: int | None = None
        self._fell_at: int | None = None
        self.stuck = ""  # why, while the sensor stays on beyond the longest part

    def feed(self, rows: Rows) -> list[Arrival | Scan]:
        start, known, framing = self._row, len(self._parts), self._framing
        self._row += len(rows.pixels)
        self._kept.append((start, rows))
        if rows.lost:
            self._lost.append((start, self._row, rows.lost))
        if not rows.on_time:
            self._unsure.append((start, self._row))
        for row, level in self._signal.edges(rows.sensor, start):
            self._cut_overlong(row)
            self._rise(row) if level else self._fall(row)
        self._cut_overlong(self._signal.settled)
        if rows.ends_part and self._sensed_since is not None:
            self._fall(self._row)
            self._signal.level = False

        events: list[Arrival | Scan] = [Arrival()] * (len(self._parts) - known)
        ready = min(self._signal.settled, self._row - framing.offset)
        while self._parts and (stop := self._parts[0].stop) is not None and stop <= ready:
            events.append(self._scan(self._parts.popleft(), stop, rows.last_row_at))
        self._forget(self._parts[0].first if self._parts else self._signal.settled - framing.before)
        return events

    def _rise(self, row: int) -> None:
        part = _Part(row - self._framing.before)
        if self._framing.before and row == 0:
            part.cause = "the part was already at the sensor when the camera started"
        if self._fell_at is not None:
            middle = (self._fell_at + row) // 2
            part.first = max(part.first, middle)
            if self._parts and row < (self._parts[-1].stop or 0):
                self._parts[-1].stop = middle
        self._parts.append(part)
        self._sensed_since = row

    def _fall(self, row: int) -> None:
        part = self._parts[-1]
        if row - (self._sensed_since or 0) < self._framing.shortest and not part.cause:
            part.cause = f"the sensor was on for fewer than {self._framing.shortest} rows"
        part.stop, self._fell_at, self._sensed_since, self.stuck = row + self._framing.after, row, None, ""

    def _cut_overlong(self, row: int) -> None:
        """A sensor that stays on gives one reject after another, and never a pass from the piece that is left."""
        longest = self._framing.longest
        while longest and self._sensed_since is not None and row - self._sensed_since > longest:
            cut, part = self._sensed_since + longest, self._parts[-1]
            cause = f"the sensor was on for more than {longest} rows: parts touch, the belt stopped, or it is stuck"
            self.stuck = cause if part.cause == cause else ""
            part.stop, part.cause, self._sensed_since = cut, cause, cut
            self._parts.append(_Part(cut, cause=cause))

    def _scan(self, part: _Part, stop: int, last_row_at: float) -> Scan:
        first, stop = max(part.first + self._framing.offset, 0), stop + self._framing.offset
        # Rows lost while the part was at the sensor count too: they held its signal.
        if lost := next((cause for low, high, cause in self._lost if low < stop and high > part.first), ""):
            return Scan(None, last_row_at, first, True, lost)
        if part.cause:
            return Scan(None, last_row_at, first, cause=part.cause)
        blocks = [(start, rows) for start, rows in self._kept if start < stop and start + len(rows.pixels) > first]
        pieces = [rows.pixels[max(first - start, 0) : stop - start] for start, rows in blocks]
        pixels = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        on_time = not any(low < stop and high > part.first for low, high in self._unsure)
        return Scan(pixels, blocks[-1][1].last_row_at, first, on_time=on_time)

    def _forget(self, before: int) -> None:
        while self._kept and self._kept[0][0] + len(self._kept[0][1].pixels) <= before + self._framing.offset:
            self._kept.popleft()
        while self._lost and self._lost[0][1] <= before:
            self._lost.popleft()
        while self._unsure and self._unsure[0][1] <= before:
            self._unsure.popleft()
