"""The database's tables, and how it is opened."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from config.errors import InputError

FORMAT = 1
FILE = "records.db"

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS setups (
    setup INTEGER PRIMARY KEY,
    recipe INTEGER NOT NULL, recipe_name TEXT NOT NULL, recipe_version TEXT NOT NULL,
    software TEXT NOT NULL, calibration TEXT NOT NULL, trial INTEGER NOT NULL,
    UNIQUE (recipe, recipe_name, recipe_version, software, calibration, trial)
);
CREATE TABLE IF NOT EXISTS parts (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,     -- of the last row, since 1970 in UTC
    service_s INTEGER NOT NULL, -- the seconds that the recorder had run, by which parts age
    lot TEXT NOT NULL,
    setup INTEGER NOT NULL REFERENCES setups,
    reason INTEGER NOT NULL,    -- as the PLC got it; 0 for a pass
    reasons TEXT NOT NULL,
    score REAL,
    grade INTEGER NOT NULL, shade_class INTEGER NOT NULL, calibre_class INTEGER NOT NULL, plc_number INTEGER NOT NULL,
    ms REAL NOT NULL, age_ms REAL NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, -- of the scan
    detail TEXT NOT NULL,
    checks TEXT NOT NULL, defects TEXT NOT NULL -- JSON
);
CREATE INDEX IF NOT EXISTS parts_by_time ON parts (at_ms, reason);
CREATE INDEX IF NOT EXISTS parts_by_lot ON parts (lot, id, reason);
CREATE INDEX IF NOT EXISTS rejects ON parts (reason) WHERE reason > 0;
CREATE TABLE IF NOT EXISTS spells (
    began_ms INTEGER NOT NULL, ended_ms INTEGER, service_s INTEGER NOT NULL,
    state TEXT NOT NULL, fault TEXT NOT NULL, cause TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS changes (
    at_ms INTEGER NOT NULL, recipe INTEGER NOT NULL, recipe_version TEXT NOT NULL,
    previous_version TEXT NOT NULL, what TEXT NOT NULL, by TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS recorder (service_s REAL NOT NULL, alive_ms INTEGER, last_batch TEXT NOT NULL);
INSERT INTO recorder SELECT 0, NULL, '' WHERE NOT EXISTS (SELECT * FROM recorder);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def connect(state_dir: Path, writing: bool = False) -> sqlite3.Connection:
    """Each statement is a transaction, unless one is begun. Before the first record, a reader gets empty tables."""
    path = state_dir / FILE
    database = sqlite3.connect(path if writing or path.exists() else ":memory:", isolation_level=None)
    database.row_factory = sqlite3.Row
    try:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise InputError(f"{path}: has format {found}, and this tilegate reads {FORMAT}; upgrade tilegate")
        if not found:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_TABLES)
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 16777216")
    except BaseException:
        database.close()
        raise
    return database


@contextlib.contextmanager
def opened(state_dir: Path, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """For a command, to which trouble with the file is bad input."""
    try:
        with contextlib.closing(connect(state_dir, writing)) as database:
            yield database
    except sqlite3.DatabaseError as error:
        hint = "" if is_damage(error) else "; run this as the daemon's user or root, and check the disk"
        raise InputError(f"{state_dir / FILE}: cannot be used: {error}{hint}") from None
    except PermissionError:
        raise InputError(f"{state_dir}: only the daemon's user or root may use its records") from None


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def last_recorded_id(state_dir: Path) -> int:
    """Raises InputError for a later format. Any other trouble is the recorder's, and stops no line."""
    with contextlib.suppress(sqlite3.Error), contextlib.closing(connect(state_dir)) as database:
        return database.execute("SELECT max(id) FROM parts").fetchone()[0] or 0
    return 0
