"""Entries bound for the database: a file each, in shared memory, which outlives any process and waits for no disk.

Here and in the image store a part's files are named by plain strings, since pathlib interns every name.
"""

import contextlib
import errno
import hashlib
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
LINK = "run"


def _prefix(state_dir: Path) -> str:
    """A journal belongs to a path. So a copy of a state_dir does not share it, and one that is begun anew does."""
    return f"tilegate-{hashlib.sha256(bytes(state_dir.resolve())).hexdigest()[:16]}-"


def find_run_folder(state_dir: Path) -> Path | None:
    """After a reboot anyone could have made a folder of that name, so its owner must be right too."""
    with contextlib.suppress(OSError):
        found = state_dir.stat()
        # 0.2.0 named a journal for the inode, and may have left verdicts in one.
        named = [_prefix(state_dir), f"tilegate-{found.st_dev}-{found.st_ino}-"]
        link = state_dir / LINK
        if link.is_symlink() and (folder := link.readlink()).name.startswith(tuple(named)):
            with contextlib.suppress(FileNotFoundError):
                if folder.lstat().st_uid == link.lstat().st_uid:
                    return folder
        return next((each for each in _MEMORY.glob(f"{named[0]}*") if each.lstat().st_uid == found.st_uid), None)
    return None


def link_run_folder(state_dir: Path, folder: Path) -> None:
    (state_dir / LINK).unlink(missing_ok=True)
    (state_dir / LINK).symlink_to(folder)


@contextlib.contextmanager
def run_folder(state_dir: Path) -> Iterator[Path]:
    """This line's private folder in memory. It stays for the next start while its journal holds anything."""
    link = state_dir / LINK
    try:
        folder = find_run_folder(state_dir) or Path(tempfile.mkdtemp(prefix=_prefix(state_dir), dir=_MEMORY))
        link_run_folder(state_dir, folder)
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
    with contextlib.suppress(FileNotFoundError):
        return sorted(filter(str.isdecimal, os.listdir(folder)), key=int)
    return []


def last_waiting_id(state_dir: Path) -> int:
    """Of the newest part in a journal that a daemon has left, or 0."""
    if folder := find_run_folder(state_dir):
        entries = (read_entry(folder, name) for name in reversed(waiting_names(folder)))
        return next((entry["id"] for entry in entries if entry["kind"] == "part"), 0)
    return 0


def read_entry(folder: Path, name: str) -> Entry:
    with open(f"{folder}/{name}", "rb") as file:
        return json.load(file)


def remove_entry(folder: Path, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(f"{folder}/{name}")


class Journal:
    """Entries that wait in memory for the recorder.

    The hub's end. The recorder takes an entry by deleting its file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._owner = folder, folder.lstat().st_uid
        self._waiting = deque((int(name), time.monotonic()) for name in waiting_names(folder))
        self._last = self._waiting[-1][0] if self._waiting else time.time_ns()  # so that no name comes twice

    def append(self, entry: Entry) -> None:
        """Raises OSError. The entry appears whole or not at all."""
        self._last += 1
        draft = self.folder / "draft"
        for last_try in False, True:
            try:
                draft.write_bytes(json.dumps(entry).encode())
                os.rename(draft, f"{self.folder}/{self._last}")
                break
            except FileNotFoundError:
                if last_try:
                    raise
                self.make_folder_again()
        self._waiting.append((self._last, time.monotonic()))

    def make_folder_again(self) -> None:
        """If it has been deleted. Raises OSError, and does so too if another user has taken its name."""
        self.folder.mkdir(0o700, exist_ok=True)
        if self.folder.lstat().st_uid != self._owner:
            raise PermissionError(errno.EACCES, "it belongs to another user")

    def backlog(self, now: float) -> tuple[int, float]:
        """How many entries wait, and for how many seconds the oldest has."""
        while self._waiting and not os.path.exists(f"{self.folder}/{self._waiting[0][0]}"):
            self._waiting.popleft()
        return len(self._waiting), now - self._waiting[0][1] if self._waiting else 0.0
