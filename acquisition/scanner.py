"""A source and its assembler together: what the daemon and the camera commands read parts from."""

from dataclasses import replace

from acquisition.assembler import Arrival, Assembler, Scan
from acquisition.health import Health
from acquisition.rows import Rows, Source, Unlit


class Scanner:
    """Reads a source, and gives each part's arrival and then its scan."""

    def __init__(self, source: Source) -> None:
        self._source, self._assembler = source, Assembler(source.framing)

    def read(self) -> tuple[Rows | None, list[Arrival | Scan]]:
        """The next block, if one came within some milliseconds, and what it led to."""
        rows = self._source.read()
        return rows, [self._finished(event) for event in self._assembler.feed(rows)] if rows else []

    def health(self) -> Health:
        health, stuck = self._source.health(), self._assembler.stuck
        return replace(health, troubles={**health.troubles, "sensor_stuck": stuck}) if stuck else health

    def _finished(self, event: Arrival | Scan) -> Arrival | Scan:
        if isinstance(event, Arrival) or event.pixels is None:
            return event
        try:
            return replace(event, pixels=self._source.finish(event.pixels, event.first_row))
        except Unlit as cause:
            return replace(event, pixels=None, cause=str(cause), unlit=True)
