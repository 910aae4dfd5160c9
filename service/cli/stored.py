"""A line's records, as commands read them."""

import contextlib
import os
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

from config.errors import InputError
from config.line import read_state_dir
from service.cli.words import say
from service.records.database import opened
from service.records.entries import change_entry, store
from service.records.queries import Choice, read_time
from service.records.writer import drain_leftovers
from service.runtime.control import is_running


def choice_of(lot: str | None, since: str | None, until: str | None, recipe: int | None = None) -> Choice:
    label = lot and lot.strip().encode(errors="replace").decode()
    choice = Choice(label, read_time(since, "--since"), read_time(until, "--until"), recipe=recipe)
    if choice.since_ms is not None and choice.until_ms is not None and choice.until_ms <= choice.since_ms:
        raise InputError("--until: must be later than --since; a date alone means the start of that day")
    return choice


@contextlib.contextmanager
def records_of(config: Path) -> Iterator[tuple[Path, sqlite3.Connection]]:
    """The state_dir and its database, with whatever a daemon that was killed had not yet stored."""
    state_dir = read_state_dir(config)
    if not is_running(state_dir):
        try:
            drain_leftovers(state_dir)
        except (InputError, OSError) as error:
            say(f"tilegate: the newest records still wait in the journal: {error}", sys.stderr)
    with opened(state_dir) as database:
        yield state_dir, database


def record_change(state_dir: Path, recipe: int, version: str, what: str, previous: str = "") -> None:
    user = os.environ.get("SUDO_USER") or os.environ.get("USER") or f"user {os.getuid()}"
    with opened(state_dir, writing=True) as database:
        store(database, change_entry(recipe, version, what, user, previous))
