"""Moves the journal into the database, and takes out what has grown old."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from service.records import entries
from service.records.database import opened
from service.records.journal import Entry, find_run_folder, read_entry, remove_entry, waiting_names

BATCH = 500  # entries in a transaction, and parts pruned in one
DUPLICATES_FILE = "duplicate-ids.jsonl"
_DAY_S = 86_400


class DatabaseGone(OSError):
    """The file that a writer has open is no longer the one in state_dir."""


class Writer:
    """Moves entries from the journal into the database, and prunes old ones.

    Parts age by the time that a writer has run, so no setting of the clock can make them old.
    """

    def __init__(self, database: sqlite3.Connection, journal: Path) -> None:
        self._database, self._journal = database, journal
        self._service_at_zero = database.execute("SELECT service_s FROM recorder").fetchone()[0] - time.monotonic()
        self._path = database.execute("PRAGMA database_list").fetchone()["file"]
        self._inodes = {ending: _inode(self._path + ending) for ending in ("", "-wal", "-shm")}
        self._bytes = self.duplicates = 0

    @property
    def service_s(self) -> float:
        return self._service_at_zero + time.monotonic()

    def drain(self) -> int:
        """One batch, and how many it held. Whoever dies at whatever moment, each entry is stored once."""
        self._check_in_place()
        if not waiting_names(self._journal):
            return 0
        with self._transaction() as database:
            names = waiting_names(self._journal)[:BATCH]
            stored = set(database.execute("SELECT last_batch FROM recorder").fetchone()[0].split())
            for name in names:
                if name not in stored:
                    self._store(read_entry(self._journal, name))
            database.execute("UPDATE recorder SET last_batch = ?, service_s = ?", (" ".join(names), self.service_s))
        self._check_in_place()  # or the batch has gone into a deleted file
        for name in names:
            remove_entry(self._journal, name)
        return len(names)

    def _store(self, entry: Entry) -> None:
        try:
            entries.store(self._database, entry, self.service_s)
        except entries.DuplicateId:
            with Path(self._path).with_name(DUPLICATES_FILE).open("a") as file:
                print(json.dumps(entry), file=file)
            self.duplicates += 1

    def _check_in_place(self) -> None:
        """If not, a file that was moved gets what its log holds, and the log must not be taken for a new file's."""
        in_place = [ending for ending, inode in self._inodes.items() if inode and _inode(self._path + ending) == inode]
        if len(in_place) == len(self._inodes):
            return self._check_whole()
        with contextlib.suppress(sqlite3.Error):
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for ending in () if "" in in_place else in_place:
            os.unlink(self._path + ending)
        raise DatabaseGone(0, "it was deleted, moved or replaced")

    def _check_whole(self) -> None:
        """SQLite goes on from its cache and its log when the file has been emptied or written over. Only VACUUM may
        shrink the file, and that lowers its count of pages too."""
        before, self._bytes = self._bytes, os.path.getsize(self._path)
        counted = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if self._bytes < before <= self._database.execute(counted).fetchone()[0]:
            error = sqlite3.DatabaseError("it was emptied or written over")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error

    def note_alive(self) -> None:
        """After a crash, the downtime without a daemon is taken to have begun at the last of these."""
        if not waiting_names(self._journal):
            now = round(time.time() * 1000), self.service_s
            self._database.execute("UPDATE recorder SET alive_ms = ?, service_s = ?", now)

    def prune(self, keep_days: float) -> int:
        """One batch, so that no record waits for it. Returns the id up to which parts have gone, or 0."""
        before_s = self.service_s - keep_days * _DAY_S
        oldest = "SELECT max(id) FROM (SELECT id, service_s FROM parts ORDER BY id LIMIT ?) WHERE service_s < ?"
        (last,) = self._database.execute(oldest, (BATCH, before_s)).fetchone()
        if last:
            with self._transaction() as database:
                database.execute("DELETE FROM parts WHERE id <= ?", (last,))
                database.execute("DELETE FROM spells WHERE service_s < ? AND ended_ms IS NOT NULL", (before_s,))
        return last or 0

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield self._database


def _inode(path: str) -> tuple[int, int] | None:
    with contextlib.suppress(FileNotFoundError):
        found = os.stat(path)
        return found.st_dev, found.st_ino
    return None


def drain_leftovers(state_dir: Path) -> None:
    """What a daemon that has gone left in its journal."""
    if (journal := find_run_folder(state_dir)) and waiting_names(journal):
        with opened(state_dir, writing=True) as database:
            writer = Writer(database, journal)
            while writer.drain():
                pass
