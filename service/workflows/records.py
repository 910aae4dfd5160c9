"""A line's records, as workflows read them and add to them."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from config.errors import InputError
from config.line import read_state_dir
from service.ipc.control import is_running
from service.records import queries
from service.records.database import opened
from service.records.entries import change_entry, store
from service.records.queries import PartFilter, read_time
from service.records.writer import drain_leftovers
from service.workflows.progress import Progress


def filter_of(lot: str | None, since: str | None, until: str | None, recipe: int | None = None) -> PartFilter:
    label = lot and lot.strip().encode(errors="replace").decode()
    wanted = PartFilter(label, read_time(since, "--since"), read_time(until, "--until"), recipe=recipe)
    if wanted.since_ms is not None and wanted.until_ms is not None and wanted.until_ms <= wanted.since_ms:
        raise InputError("--until: must be later than --since; a date alone means the start of that day")
    return wanted


@contextlib.contextmanager
def records_of(config: Path, progress: Progress) -> Iterator[tuple[Path, sqlite3.Connection]]:
    """The state_dir and its database, with whatever a daemon that was killed had not yet stored."""
    state_dir = read_state_dir(config)
    if not is_running(state_dir):
        try:
            drain_leftovers(state_dir)
        except (InputError, OSError) as error:
            progress.warn(f"the newest records still wait in the journal: {error}")
    with opened(state_dir) as database:
        yield state_dir, database


@contextlib.contextmanager
def exported(
    config: Path, what: Literal["parts", "spells", "changes"], wanted: PartFilter, progress: Progress
) -> Iterator[Iterator[dict[str, Any]]]:
    """The rows of these parts, or of the downtime or the changes in their time. They are read as they are walked."""
    with records_of(config, progress) as (_, database):
        if (what == "parts" or wanted.lot) and not queries.newest(database, wanted, 1):
            progress.warn("no recorded part matches")
        if what == "parts":
            yield queries.parts(database, wanted)
        else:
            between = queries.downtimes if what == "spells" else queries.changes
            yield iter(between(database, *queries.times_of(database, wanted)))


def report_page(config: Path, wanted: PartFilter, progress: Progress) -> bytes:
    from service.reports.shift_report import shift_report  # slow to import

    with records_of(config, progress) as (state_dir, database):
        return shift_report(state_dir, database, wanted, config.stem)


def record_change(state_dir: Path, recipe: int, version: str, what: str, previous: str = "") -> None:
    user = os.environ.get("SUDO_USER") or os.environ.get("USER") or f"user {os.getuid()}"
    with opened(state_dir, writing=True) as database:
        store(database, change_entry(recipe, version, what, user, previous))
