"""Reading records."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from config.errors import InputError

PartRecord = dict[str, Any]  # one part as `records export --json` gives it

_PAGE = 2000  # parts in one read: a read that stayed open for a slow consumer would keep the WAL from being folded in
_LAST_ID = 2**63 - 1
ANY_REJECT = -1


def time_text(at_ms: int) -> str:
    return datetime.fromtimestamp(at_ms / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def read_time(text: str | None, name: str) -> int | None:
    """In ms since 1970. A time with no zone is in this machine's."""
    try:
        return round(datetime.fromisoformat(text.strip()).timestamp() * 1000) if text else None
    except ValueError, OverflowError:
        raise InputError(f"{name}: must be a time such as 2027-03-14 or 2027-03-14T06:00Z, not {text!r}") from None


@dataclass(frozen=True, slots=True)
class PartFilter:
    """Which parts a query is for. A field that is None allows any."""

    lot: str | None = None
    since_ms: int | None = None
    until_ms: int | None = None  # not included
    reason: int | None = None
    recipe: int | None = None
    first_id: int = 0
    last_id: int = _LAST_ID

    def where(self, time: str = "at_ms") -> tuple[str, list[Any]]:
        rejects = "reason > 0" if self.reason else "1"  # in these words, for the index of rejects
        tests = {
            "lot = ?": self.lot,
            f"{time} >= ?": self.since_ms,
            f"{time} < ?": self.until_ms,
            "reason = ?": None if self.reason == ANY_REJECT else self.reason,
            "setup IN (SELECT setup FROM setups WHERE recipe = ?)": self.recipe,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join([rejects, *given]), list(given.values())


def id_range(database: sqlite3.Connection, wanted: PartFilter) -> tuple[int, int]:
    """That holds the choice. Times need not rise with ids, since the clock can be set."""
    if wanted.since_ms is None and wanted.until_ms is None:
        ends = "SELECT (SELECT min(id) FROM parts WHERE {0}), (SELECT max(id) FROM parts WHERE {0})"
        where, values = PartFilter(wanted.lot).where()
        first, last = database.execute(ends.format(where), values * 2).fetchone()
    else:
        where, values = PartFilter(None, wanted.since_ms, wanted.until_ms).where()
        first, last = database.execute(f"SELECT min(id), max(id) FROM parts WHERE {where}", values).fetchone()
    return max(first or 1, wanted.first_id), min(last or 0, wanted.last_id)


def parts(
    database: sqlite3.Connection, wanted: PartFilter, newest_first: bool = False, page: int = _PAGE
) -> Iterator[PartRecord]:
    first, last = id_range(database, wanted)
    where, values = wanted.where("+at_ms")  # the plus keeps SQLite from the index of times, and so from sorting
    query = f"SELECT * FROM parts CROSS JOIN setups USING (setup) WHERE id BETWEEN ? AND ? AND {where} ORDER BY id"
    query += f" {'DESC' if newest_first else 'ASC'} LIMIT {page}"
    while rows := database.execute(query, [first, last, *values]).fetchall():
        yield from map(_part, rows)
        first, last = (first, rows[-1]["id"] - 1) if newest_first else (rows[-1]["id"] + 1, last)


def newest(database: sqlite3.Connection, wanted: PartFilter, count: int) -> list[PartRecord]:
    """The newest first."""
    return list(islice(parts(database, wanted, newest_first=True, page=count), count))


def end_times(database: sqlite3.Connection, wanted: PartFilter) -> list[str]:
    """Of its first part and its last; none if it is empty."""
    return [end["time"] for end in (*islice(parts(database, wanted, page=1), 1), *newest(database, wanted, 1))]


def part(database: sqlite3.Connection, part_id: int, among: PartFilter | None = None) -> PartRecord | None:
    where, values = (among or PartFilter()).where()
    query = f"SELECT * FROM parts CROSS JOIN setups USING (setup) WHERE id = ? AND {where}"
    row = database.execute(query, [min(part_id, _LAST_ID), *values]).fetchone()
    return row and _part(row)


def times_of(database: sqlite3.Connection, wanted: PartFilter) -> tuple[int | None, int | None]:
    """For a lot, from its first part to its last."""
    if wanted.lot is None:
        return wanted.since_ms, wanted.until_ms
    first, last = [read_time(time, "") for time in end_times(database, wanted)] or (None, None)
    return first or 0, (last or -1) + 1


def _part(row: sqlite3.Row) -> PartRecord:
    return {
        "id": row["id"],
        "time": time_text(row["at_ms"]),
        "lot": row["lot"],
        "verdict": "reject" if row["reason"] else "pass",
        "reasons": row["reasons"].split(),
        **{key: row[key] for key in ("score", "grade", "shade_class", "calibre_class", "ms")},
        "checks": json.loads(row["checks"]),
        "defects": json.loads(row["defects"]),
        **{key: row[key] for key in ("detail", "recipe", "recipe_name", "recipe_version", "calibration", "software")},
        "trial": bool(row["trial"]),
        **{key: row[key] for key in ("plc_number", "age_ms", "width", "height")},
    }


def downtimes(database: sqlite3.Connection, since_ms: int | None, until_ms: int | None) -> list[dict[str, Any]]:
    """Those in which it could not see, that touch this time."""
    query = "SELECT * FROM spells WHERE began_ms < ? AND (ended_ms IS NULL OR ended_ms >= ?) ORDER BY rowid"
    return [
        {"began": time_text(row["began_ms"]), "ended": row["ended_ms"] and time_text(row["ended_ms"])}
        | {"seconds": row["ended_ms"] and max(row["ended_ms"] - row["began_ms"], 0) / 1000}
        | {key: row[key] for key in ("state", "fault", "cause")}
        for row in database.execute(query, (_LAST_ID if until_ms is None else until_ms, since_ms or 0))
    ]


def changes(database: sqlite3.Connection, since_ms: int | None, until_ms: int | None) -> list[dict[str, Any]]:
    """Of the recipe in force, and of recipes themselves."""
    where, values = PartFilter(None, since_ms, until_ms).where()
    rows = map(dict, database.execute(f"SELECT * FROM changes WHERE {where} ORDER BY rowid", values))
    return [{"time": time_text(row.pop("at_ms")), **row} for row in rows]
