"""Blocks of rows and the sensor's signal in; one announcement and then one scan per part out, in belt order."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from acquisition.rows import Gap, Rows


@dataclass(frozen=True, slots=True)
class Arrival:
    """The first evidence of a part."""


@dataclass(frozen=True, slots=True)
class Scan:
    """The oldest part that has arrived is complete. If it has no pixels, `cause` says why."""

    pixels: np.ndarray | None
    last_row_at: float
    rows_lost: bool = False
    cause: str = ""


@dataclass(slots=True)
class _Part:
    """Rows are numbered from the first that the assembler was given."""

    first: int
    stop: int | None = None  # known once the sensor has let go
    cause: str = ""
    rows_lost: bool = False


class Assembler:
    """A part's scan is the rows for which the sensor is on, and a margin at each end. Margins may overlap."""

    def __init__(self, margin_rows: int = 0, max_part_rows: int | None = None) -> None:
        self._margin, self._longest = margin_rows, max_part_rows
        self._kept: deque[tuple[int, np.ndarray]] = deque()  # blocks, each with the number of its first row
        self._parts: deque[_Part] = deque()
        self._row = 0
        self._sensed_since: int | None = None
        self._gap: tuple[int, str] | None = None  # the row after the latest gap, and its cause

    def feed(self, block: Rows | Gap) -> list[Arrival | Scan]:
        return self._lose(block) if isinstance(block, Gap) else self._take(block)

    def _take(self, rows: Rows) -> list[Arrival | Scan]:
        start, known = self._row, len(self._parts)
        self._kept.append((start, rows.pixels))
        self._row += len(rows.pixels)
        for edge in np.flatnonzero(np.diff(rows.sensor, prepend=self._sensed_since is not None)).tolist():
            self._cut_overlong(start + edge)
            self._rise(start + edge) if rows.sensor[edge] else self._fall(start + edge + self._margin)
        self._cut_overlong(self._row)
        if rows.ends_part and self._sensed_since is not None:
            self._fall(self._row)

        events: list[Arrival | Scan] = [Arrival()] * (len(self._parts) - known)
        while self._parts and (stop := self._parts[0].stop) is not None and stop <= self._row:
            part = self._parts.popleft()
            pixels = None if part.cause else self._rows(part.first, stop)
            events.append(Scan(pixels, rows.last_row_at, part.rows_lost, part.cause))
        needed = self._parts[0].first if self._parts else self._row - self._margin
        while self._kept and self._kept[0][0] + len(self._kept[0][1]) <= needed:
            self._kept.popleft()
        return events

    def _rise(self, row: int) -> None:
        part = _Part(row - self._margin)
        if self._margin and row == 0:
            part.cause = "the part was already at the sensor when the camera started"
        if self._gap and part.first < self._gap[0]:
            part.cause, part.rows_lost = self._gap[1], True
        self._parts.append(part)
        self._sensed_since = row

    def _fall(self, stop: int) -> None:
        self._parts[-1].stop = stop
        self._sensed_since = None

    def _cut_overlong(self, row: int) -> None:
        """A sensor that stays on gives one reject after another, and never a pass from the piece that is left."""
        while self._longest and self._sensed_since is not None and row - self._sensed_since > self._longest:
            cut = self._sensed_since + self._longest
            cause = f"the sensor was on for more than {self._longest} rows: parts touch, or it is stuck"
            self._parts[-1].cause = cause
            self._fall(cut)
            self._parts.append(_Part(cut, cause=cause))
            self._sensed_since = cut

    def _lose(self, gap: Gap) -> list[Arrival | Scan]:
        for part in self._parts:
            part.cause, part.rows_lost = gap.cause, True
        self._gap = self._row, gap.cause
        return [Arrival(), Scan(None, gap.at, True, gap.cause)] * gap.parts

    def _rows(self, first: int, stop: int) -> np.ndarray:
        pieces = [
            pixels[max(first - start, 0) : stop - start]
            for start, pixels in self._kept
            if start < stop and start + len(pixels) > first
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
