"""What the daemon keeps on disk: its lock, the part ids that it has reserved, and its copies of recipes."""

import contextlib
import fcntl
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from config.errors import InputError
from config.recipe import RecipeFiles, write_durably

ID_BLOCK = 1000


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


def keep_recipe(state_dir: Path, files: RecipeFiles) -> Path:
    """The daemon's own copy, so that an edit to the original cannot reach a worker that starts later."""
    copy = state_dir / "recipes" / files.version
    with contextlib.suppress(InputError):
        if RecipeFiles.read(copy).version == files.version:
            return copy
    files.write(copy)
    return copy


class PartIds:
    """The file holds a number above every id that was ever given out. It is moved on ahead of need, off the loop."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "next-part-id"
        try:
            self._next = self._reserved = int(self._path.read_text()) if self._path.exists() else 1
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
        write_durably(self._path, b"%d\n" % up_to)
        self._reserved = up_to
