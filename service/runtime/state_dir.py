"""What the daemon keeps on disk: its lock, its reserved part ids, and small notes."""

import contextlib
import fcntl
import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from config.errors import InputError
from config.writing import write_durably
from service.records.database import last_recorded_id
from service.records.image_store import last_pictured_id
from service.records.journal import last_waiting_id

LOCK_FILE, ID_FILE = "lock", "next-part-id"
ID_BLOCK = 20_000  # half of it outlasts the journal, if the disk hangs
_SECTOR = 512


class StateLock:
    """Keeps a second daemon, or a restore, off a state_dir. It makes the folder if need be."""

    def __init__(self, state_dir: Path) -> None:
        self.path, self._held = state_dir / LOCK_FILE, contextlib.ExitStack()
        self._file: os.stat_result | None = None
        self.take()

    def take(self) -> None:
        self._held.close()
        state_dir, self._file = self.path.parent, None
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
            file = self._held.enter_context(self.path.open("w"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cure = "stop it, or give each line its own"
            raise InputError(f"state_dir: another tilegate is running on {state_dir}; {cure}") from None
        except OSError as error:
            raise InputError(f"state_dir: {state_dir} cannot be written: {error.strerror}") from None
        self._file = os.fstat(file.fileno())

    def is_in_place(self) -> bool:
        with contextlib.suppress(FileNotFoundError):
            return self._file is not None and os.path.samestat(self._file, self.path.stat())
        return False

    def close(self) -> None:
        self._held.close()


def write_note(path: Path, text: str) -> None:
    """One sector, rewritten in place: it is never half written, and needs no new space on a full disk."""
    content = text.encode().ljust(_SECTOR - 1) + b"\n"
    if not path.exists():
        return write_durably(path, content)
    with path.open("r+b", buffering=0) as file:
        file.write(content)
        os.fsync(file.fileno())


def next_free_id(state_dir: Path) -> int:
    """Above every id that anything here knows of: the files may have been copied from different times."""
    path = state_dir / ID_FILE
    try:
        noted = int(path.read_text()) if path.exists() else 1
        return max(noted, 1 + max(last_recorded_id(state_dir), last_pictured_id(state_dir), last_waiting_id(state_dir)))
    except ValueError:
        raise InputError(f"{path}: is damaged; write into it a number above the last part id") from None
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from None


class PartIds:
    """Gives out part ids, none of them twice, even across a crash.

    The file holds a number above every id that was ever given out. It is moved on ahead of need, off the loop.
    """

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / ID_FILE
        self._next = self._reserved = next_free_id(state_dir)
        try:
            self._reserve(self._next + ID_BLOCK)
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror}") from None
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def take(self) -> int:
        if self._reserved - self._next <= ID_BLOCK // 2 and (self._writing is None or self._writing.done()):
            self._writing = self._thread.submit(self._reserve, self._reserved + ID_BLOCK)
        if self._next >= self._reserved:
            raise InputError(f"{self.path}: no more part ids can be reserved; check the disk")
        self._next += 1
        return self._next - 1

    def store(self) -> None:
        """Write the file again, and wait for that."""
        self._thread.submit(lambda: self._reserve(self._reserved)).result()

    def close(self) -> None:
        """Give back the rest of the block, so that ids run on after a clean stop."""
        self._thread.shutdown()
        with contextlib.suppress(OSError):
            self._reserve(self._next)

    def _reserve(self, up_to: int) -> None:
        write_note(self.path, str(up_to))
        self._reserved = up_to
