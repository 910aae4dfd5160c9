"""Entries bound for the database: a file each, in shared memory, which outlives any process and waits for no disk.

Here and on the shelves a part's files are named by plain strings. pathlib interns every name, which Python 3.12 can
keep for good.
"""

import contextlib
import json
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from config.errors import InputError

Entry = dict[str, Any]

_MEMORY = Path("/dev/shm")
_LINK = "run"


def _prefix(state_dir: Path) -> str:
    """A copy of a state_dir must not share its journal."""
    found = state_dir.stat()
    return f"tilegate-{found.st_dev}-{found.st_ino}-"


def find_run_folder(state_dir: Path) -> Path | None:
    """After a reboot the link is stale, and anyone could have made a folder of that name."""
    with contextlib.suppress(OSError):
        link = state_dir / _LINK
        folder = link.readlink()
        if folder.name.startswith(_prefix(state_dir)) and folder.lstat().st_uid == link.lstat().st_uid:
            return folder
    return None


@contextlib.contextmanager
def run_folder(state_dir: Path) -> Iterator[Path]:
    """This line's private folder in memory. It stays for the next start while its journal holds anything."""
    link = state_dir / _LINK
    try:
        if not (folder := find_run_folder(state_dir)):
            folder = Path(tempfile.mkdtemp(prefix=_prefix(state_dir), dir=_MEMORY))
            link.unlink(missing_ok=True)
            link.symlink_to(folder)
    except OSError as error:
        raise InputError(f"the journal cannot be made in {_MEMORY}, with its link {link}: {error.strerror}") from None
    try:
        yield folder
    finally:
        if not waiting_names(folder):
            shutil.rmtree(folder, ignore_errors=True)
            with contextlib.suppress(OSError):
                link.unlink()


def waiting_names(folder: Path) -> list[str]:
    """The oldest first."""
    return sorted(filter(str.isdecimal, os.listdir(folder)), key=int)


def read_entry(folder: Path, name: str) -> Entry:
    with open(f"{folder}/{name}", "rb") as file:
        return json.load(file)


def remove_entry(folder: Path, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(f"{folder}/{name}")


class Journal:
    """The hub's end. The recorder takes an entry by deleting its file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._waiting = deque((int(name), time.monotonic()) for name in waiting_names(folder))
        self._last = self._waiting[-1][0] if self._waiting else time.time_ns()  # so that no name comes twice

    def append(self, entry: Entry) -> None:
        """Raises OSError. The entry appears whole or not at all."""
        self._last += 1
        draft = self.folder / "draft"
        draft.write_bytes(json.dumps(entry).encode())
        os.rename(draft, f"{self.folder}/{self._last}")
        self._waiting.append((self._last, time.monotonic()))

    def backlog(self, now: float) -> tuple[int, float]:
        """How many entries wait, and for how many seconds the oldest has."""
        while self._waiting and not os.path.exists(f"{self.folder}/{self._waiting[0][0]}"):
            self._waiting.popleft()
        return len(self._waiting), now - self._waiting[0][1] if self._waiting else 0.0
