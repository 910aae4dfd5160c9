"""What the daemon keeps on disk: its lock, its reserved part ids, and small notes."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from config.errors import InputError
from config.recipe import write_durably

ID_BLOCK = 20_000  # half of it outlasts the journal, if the disk hangs
_SECTOR = 512


@contextlib.contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    try:
        state_dir.mkdir(parents=True, exist_ok=True)
        lock = (state_dir / "lock").open("w")
    except OSError as error:
        raise InputError(f"state_dir: {state_dir} cannot be written: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"state_dir: another tilegate is running on {state_dir}; give each line its own") from None
        yield


def write_note(path: Path, text: str) -> None:
    """One sector, rewritten in place: it is never half written, and needs no new space on a full disk."""
    content = text.encode().ljust(_SECTOR - 1) + b"\n"
    if not path.exists():
        return write_durably(path, content)
    with path.open("r+b", buffering=0) as file:
        file.write(content)
        os.fsync(file.fileno())


class PartIds:
    """The file holds a number above every id that was ever given out. It is moved on ahead of need, off the loop."""

    def __init__(self, state_dir: Path, above: int = 0) -> None:
        self._path = state_dir / "next-part-id"
        try:
            self._next = self._reserved = max(int(self._path.read_text()) if self._path.exists() else 1, above + 1)
            self._reserve(self._next + ID_BLOCK)
        except ValueError:
            raise InputError(f"{self._path}: is damaged; write into it a number above the last part id") from None
        except OSError as error:
            raise InputError(f"{self._path}: cannot be written: {error.strerror}") from None
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def take(self) -> int:
        if self._reserved - self._next <= ID_BLOCK // 2 and (self._writing is None or self._writing.done()):
            self._writing = self._thread.submit(self._reserve, self._reserved + ID_BLOCK)
        if self._next >= self._reserved:
            raise InputError(f"{self._path}: no more part ids can be reserved; check the disk")
        self._next += 1
        return self._next - 1

    def close(self) -> None:
        """Give back the rest of the block, so that ids run on after a clean stop."""
        self._thread.shutdown()
        with contextlib.suppress(OSError):
            self._reserve(self._next)

    def _reserve(self, up_to: int) -> None:
        write_note(self._path, str(up_to))
        self._reserved = up_to
