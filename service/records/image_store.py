"""Where images are kept, and which go when there is no more room."""

import contextlib
import os
import shutil
from collections import deque
from pathlib import Path
from typing import Literal

ImageKind = Literal["thumbnails", "scans"]

_SUFFIXES: dict[ImageKind, str] = {"thumbnails": ".jpg", "scans": ".png"}
_PER_FOLDER = 1000  # ids
_SIZE_FILE = "bytes"  # in a folder that is complete, so that a start need not measure millions of files
_BLOCK = 4096
_KEPT_FREE, _KEPT_FREE_SHARE = 2**30, 0.1  # of the disk, for the verdicts: the smaller of the two


def image_file(state_dir: Path, kind: ImageKind, part: int) -> str:
    return f"{state_dir}/{kind}/{part // _PER_FOLDER}/{part}{_SUFFIXES[kind]}"


def scan_path(state_dir: Path, part: int) -> Path:
    return Path(image_file(state_dir, "scans", part))


def stored_scans(state_dir: Path, first: int, last: int) -> list[int]:
    """The ids, in order."""
    folders = (n for n in _numbers(state_dir / "scans") if first // _PER_FOLDER <= n <= last // _PER_FOLDER)
    return [part for n in folders for part in _numbers(state_dir / f"scans/{n}", ".png") if first <= part <= last]


def last_pictured_id(state_dir: Path) -> int:
    """The highest id that has an image, or 0."""
    lasts = [0]
    for kind, suffix in _SUFFIXES.items():
        folders = (_numbers(state_dir / kind / str(number), suffix) for number in reversed(_numbers(state_dir / kind)))
        lasts.append(next((parts[-1] for parts in folders if parts), 0))
    return max(lasts)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _numbers(folder: Path, suffix: str = "") -> list[int]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        stems = (name.removesuffix(suffix) for name in os.listdir(folder) if name.endswith(suffix))
        return sorted(int(stem) for stem in stems if stem.isdecimal())
    return []


class _Collection:
    def __init__(self, state_dir: Path, kind: ImageKind) -> None:
        self._state_dir, self._kind, self._root = state_dir, kind, state_dir / kind
        self._folders = {number: self._measure(number) for number in _numbers(self._root)}  # bytes, the oldest first
        self._leaving: deque[int] = deque()
        self.size = sum(self._folders.values())

    def _file(self, part: int) -> str:
        return image_file(self._state_dir, self._kind, part)

    def _parts(self, folder: int) -> list[int]:
        found = _numbers(self._root / str(folder), _SUFFIXES[self._kind])
        return [part for part in found if part // _PER_FOLDER == folder]

    def _measure(self, folder: int) -> int:
        with contextlib.suppress(OSError, ValueError):
            return int((self._root / str(folder) / _SIZE_FILE).read_text())
        return sum(_on_disk(os.path.getsize(self._file(part))) for part in self._parts(folder))

    def put(self, part: int, content: bytes) -> None:
        if self._folders and part // _PER_FOLDER not in self._folders:
            complete, size = next(reversed(self._folders.items()))
            with contextlib.suppress(FileNotFoundError):
                (self._root / str(complete) / _SIZE_FILE).write_text(str(size))
        os.makedirs(os.path.dirname(self._file(part)), exist_ok=True)
        draft = self._root / "draft"
        try:
            draft.write_bytes(content)
            os.rename(draft, self._file(part))
        finally:
            draft.unlink(missing_ok=True)
        self._count(part, _on_disk(len(content)))

    def drop_oldest(self, up_to: float = float("inf")) -> bool:
        """False if there is no image, or none with an id up to that."""
        while not self._leaving and self._folders:
            folder = next(iter(self._folders))
            self._leaving = deque(self._parts(folder))
            if not self._leaving:
                self.size -= self._folders.pop(folder)
                shutil.rmtree(self._root / str(folder), ignore_errors=True)
        if not self._leaving or self._leaving[0] > up_to:
            return False
        part = self._leaving.popleft()
        (self._root / str(part // _PER_FOLDER) / _SIZE_FILE).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            self._count(part, -_on_disk(os.path.getsize(self._file(part))))
            os.unlink(self._file(part))
        return True

    def _count(self, part: int, change: int) -> None:
        self._folders[part // _PER_FOLDER] = self._folders.get(part // _PER_FOLDER, 0) + change
        self.size += change


class ImageStore:
    """The thumbnails and scans in state_dir, within a budget.

    The oldest image of the kind that takes more room goes first, so that scans cannot crowd out thumbnails.
    """

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._collections = {kind: _Collection(state_dir, kind) for kind in _SUFFIXES}

    def put(self, kind: ImageKind, part: int, content: bytes, budget: int) -> None:
        """An image larger than the budget is not kept. Raises OSError."""
        if _on_disk(len(content)) <= budget:
            self.make_room(budget, _on_disk(len(content)))
            self._collections[kind].put(part, content)

    def make_room(self, budget: int, needed: int = 0) -> None:
        """Raises OSError if the disk is nearly full with no image left."""
        while (short := self._disk_is_short(needed)) or needed + sum(
            s.size for s in self._collections.values()
        ) > budget:
            if not any(
                collection.drop_oldest() for collection in sorted(self._collections.values(), key=lambda s: -s.size)
            ):
                if short:
                    raise OSError(0, "the disk is nearly full")
                return

    def drop_up_to(self, part: int) -> None:
        for collection in self._collections.values():
            while collection.drop_oldest(part):
                pass

    def _disk_is_short(self, needed: int) -> bool:
        disk = os.statvfs(self._state_dir)
        free, total = disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
        return free - needed < min(_KEPT_FREE, _KEPT_FREE_SHARE * total)
