"""What goes into the journal, and the rows that each kind of entry makes."""

import json
import sqlite3
import time
from typing import Any

from service.records.journal import Entry
from service.verdict import Verdict

_SETUP = "recipe", "recipe_name", "recipe_version", "software", "calibration", "trial"
_PART = (
    *("id", "at_ms", "service_s", "lot", "setup", "reason", "reasons", "score", "grade", "shade_class"),
    *("calibre_class", "plc_number", "ms", "age_ms", "width", "height", "detail", "checks", "defects"),
)


class DuplicateId(Exception):
    """The database holds another part under this id."""


def _entry(kind: str, ago_s: float = 0.0, **fields: Any) -> Entry:
    return {"kind": kind, "at_ms": round((time.time() - ago_s) * 1000), **fields}


def part_entry(verdict: Verdict, now: float, shape: tuple[int, ...], software: str, trial: bool) -> Entry:
    height, width, *_ = shape or (0, 0)
    setup = {"recipe_name": verdict.recipe.name, "software": software, "calibration": verdict.calibration}
    fields = verdict.fields(now) | setup | {"reason": verdict.judgement.code, "width": width, "height": height}
    return _entry("part", now - verdict.last_row_at, trial=trial, **fields)


def state_entry(
    state: str, fault: str = "", cause: str = "", ago_s: float = 0.0, after_s: float | None = None
) -> Entry:
    """Any state but ready begins a downtime. `after_s` is how long the state before lasted, whatever the clock did."""
    lasted = {} if after_s is None else {"after_ms": round(after_s * 1000)}
    return _entry("state", ago_s, state=state, fault=fault, cause=cause, **lasted)


def change_entry(recipe: int, version: str, what: str, by: str, previous: str = "") -> Entry:
    return _entry("change", recipe=recipe, recipe_version=version, previous_version=previous, what=what, by=by)


def store(database: sqlite3.Connection, entry: Entry, service_s: float = 0) -> None:
    # A file's name in a message may be no UTF-8, which is all that SQLite takes.
    row = {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in entry.items()}
    row["service_s"] = int(service_s)
    match row["kind"]:
        case "part":
            stored = database.execute("SELECT at_ms FROM parts WHERE id = :id", row).fetchone()
            if stored and stored["at_ms"] != row["at_ms"]:
                raise DuplicateId
            _insert(database, "setups", _SETUP, row)
            same = " AND ".join(f"{column} = :{column}" for column in _SETUP)
            (row["setup"],) = database.execute(f"SELECT setup FROM setups WHERE {same}", row).fetchone()
            texts = {key: json.dumps(row[key], separators=(",", ":")) for key in ("checks", "defects")}
            _insert(database, "parts", _PART, row | texts | {"reasons": " ".join(row["reasons"])})
            database.execute("UPDATE recorder SET alive_ms = :at_ms", row)
        case "state":
            _store_state(database, row)
        case "change":
            _insert(database, "changes", ("at_ms", "recipe", "recipe_version", "previous_version", "what", "by"), row)


def _store_state(database: sqlite3.Connection, row: Entry) -> None:
    last = database.execute("SELECT * FROM spells ORDER BY rowid DESC LIMIT 1").fetchone()
    if row["state"] == "starting" and last and (last["state"], last["ended_ms"]) != ("stopped", None):
        (alive_ms,) = database.execute("SELECT alive_ms FROM recorder").fetchone()
        crash = {"at_ms": alive_ms, "state": "stopped", "cause": "the daemon was killed, or the power was cut"}
        _store_state(database, row | crash)
    ended = "began_ms + :after_ms" if "after_ms" in row else "max(:at_ms, began_ms)"
    latest = "ended_ms IS NULL AND rowid = (SELECT max(rowid) FROM spells)"
    database.execute(f"UPDATE spells SET ended_ms = {ended} WHERE {latest}", row)
    if row["state"] != "ready":
        columns = "began_ms", "service_s", "state", "fault", "cause"
        _insert(database, "spells", columns, row | {"began_ms": row["at_ms"]})
    database.execute("UPDATE recorder SET alive_ms = :at_ms", row)


def _insert(database: sqlite3.Connection, table: str, columns: tuple[str, ...], row: Entry) -> None:
    database.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES (:{', :'.join(columns)})", row)
