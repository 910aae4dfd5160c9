"""Where images are kept, and which go when there is no more room."""

import contextlib
import os
import shutil
from collections import deque
from pathlib import Path

_PER_FOLDER = 1000  # ids
_SIZE_FILE = "bytes"  # in a folder that is complete, so that a start need not measure millions of files
_BLOCK = 4096
_KEPT_FREE, _KEPT_FREE_SHARE = 2**30, 0.1  # of the disk, for the verdicts: the smaller of the two


def thumbnail_path(state_dir: Path, part: int) -> Path:
    return state_dir / "thumbnails" / str(part // _PER_FOLDER) / f"{part}.jpg"


def scan_path(state_dir: Path, part: int) -> Path:
    return state_dir / "scans" / str(part // _PER_FOLDER) / f"{part}.png"


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _numbered(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.stem.isdecimal()) if folder.is_dir() else ()
    return sorted(found, key=lambda path: int(path.stem))


class _Shelf:
    def __init__(self, root: Path) -> None:
        self._folders = {folder: self._measure(folder) for folder in _numbered(root)}  # bytes, the oldest first
        self._leaving: deque[Path] = deque()
        self.size = sum(self._folders.values())

    @staticmethod
    def _measure(folder: Path) -> int:
        with contextlib.suppress(OSError, ValueError):
            return int((folder / _SIZE_FILE).read_text())
        return sum(_on_disk(path.stat().st_size) for path in _numbered(folder))

    def put(self, path: Path, content: bytes) -> None:
        if self._folders and path.parent not in self._folders:
            complete, size = next(reversed(self._folders.items()))
            with contextlib.suppress(FileNotFoundError):
                (complete / _SIZE_FILE).write_text(str(size))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("draft")
        try:
            draft.write_bytes(content)
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
        self._count(path.parent, _on_disk(len(content)))

    def drop_oldest(self, up_to: float = float("inf")) -> bool:
        """False if there is no image, or none with an id up to that."""
        while not self._leaving and self._folders:
            folder = next(iter(self._folders))
            self._leaving = deque(_numbered(folder))
            if not self._leaving:
                self.size -= self._folders.pop(folder)
                shutil.rmtree(folder, ignore_errors=True)
        if not self._leaving or int(self._leaving[0].stem) > up_to:
            return False
        path = self._leaving.popleft()
        (path.parent / _SIZE_FILE).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            self._count(path.parent, -_on_disk(path.stat().st_size))
            path.unlink()
        return True

    def _count(self, folder: Path, change: int) -> None:
        self._folders[folder] = self._folders.get(folder, 0) + change
        self.size += change


class Shelves:
    """The oldest image of the fuller shelf goes first, so that scans cannot crowd out months of thumbnails."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._shelves = {name: _Shelf(state_dir / name) for name in ("thumbnails", "scans")}

    def put(self, path: Path, content: bytes, budget: int) -> None:
        """An image larger than the budget is not kept. Raises OSError."""
        if _on_disk(len(content)) <= budget:
            self.make_room(budget, _on_disk(len(content)))
            self._shelves[path.parent.parent.name].put(path, content)

    def make_room(self, budget: int, needed: int = 0) -> None:
        """Raises OSError if the disk is nearly full with no image left."""
        while (short := self._disk_is_short(needed)) or needed + sum(s.size for s in self._shelves.values()) > budget:
            if not any(shelf.drop_oldest() for shelf in sorted(self._shelves.values(), key=lambda s: -s.size)):
                if short:
                    raise OSError(0, "the disk is nearly full")
                return

    def drop_up_to(self, part: int) -> None:
        for shelf in self._shelves.values():
            while shelf.drop_oldest(part):
                pass

    def _disk_is_short(self, needed: int) -> bool:
        disk = os.statvfs(self._state_dir)
        free, total = disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
        return free - needed < min(_KEPT_FREE, _KEPT_FREE_SHARE * total)


def stored_scans(state_dir: Path, first: int, last: int) -> list[int]:
    """The ids, in order."""
    folders = (f for f in _numbered(state_dir / "scans") if first // _PER_FOLDER <= int(f.name) <= last // _PER_FOLDER)
    return [int(path.stem) for folder in folders for path in _numbered(folder) if first <= int(path.stem) <= last]
