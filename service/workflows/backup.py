"""A copy of a line's state_dir, and putting one back so that no part id is given out twice."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
import time
from pathlib import Path

from config.errors import InputError
from config.writing import make_folder, make_like
from service.ipc.control import SOCKET_FILE
from service.records import database
from service.records.journal import LINK
from service.records.writer import drain_leftovers
from service.runtime.state_dir import ID_FILE, LOCK_FILE, StateLock, next_free_id, write_note

_TIME_FILE = "backup-time"  # seconds since 1970. It is what makes a folder a backup
_REPLACED = "replaced-"
_NOT_COPIED = {LOCK_FILE, LINK, SOCKET_FILE, _TIME_FILE, *(database.FILE + end for end in ("", "-wal", "-shm"))}
_MOST_PARTS_PER_S = 20  # that a line is taken to have judged since its backup
_LEAST_JUMP = 1_000_000  # ids: covers a wrong clock, and those reserved before crashes


def back_up(state_dir: Path, out: Path) -> None:
    """The daemon may be running. The backup appears whole or not at all."""
    if out.exists() or out.resolve().is_relative_to(state_dir.resolve()):
        raise InputError(f"--out: {out} must be a new folder, outside {state_dir}")
    if not (state_dir / database.FILE).exists():
        raise InputError(f"{state_dir}: holds no records")
    try:
        make_folder(out.absolute().parent, None)
        with tempfile.TemporaryDirectory(prefix=".tilegate-", dir=out.absolute().parent) as scratch:
            (draft := Path(scratch, "backup")).mkdir()
            shutil.copymode(state_dir, draft)
            began = time.time()
            with database.opened(state_dir) as live, contextlib.closing(sqlite3.connect(draft / database.FILE)) as copy:
                live.backup(copy)
            for entry in state_dir.iterdir():  # after the database, so that each of its parts has its images
                if entry.name not in _NOT_COPIED and not entry.name.startswith(_REPLACED):
                    _copy(entry, draft / entry.name)
            (draft / _TIME_FILE).write_text(f"{began:.0f}\n")
            os.sync()
            draft.rename(out)
    except OSError as error:
        raise InputError(f"--out: {out} cannot be written: {error.strerror}") from None


def restore(state_dir: Path, backup: Path) -> tuple[int, Path | None]:
    """The next part's id, and the folder into which what state_dir held was moved, if it held anything."""
    try:
        since_s = time.time() - float((backup / _TIME_FILE).read_text())
    except OSError, ValueError:
        raise InputError(f"{backup}: is not a backup; make one with tilegate records backup") from None
    with database.opened(backup) as records:
        if not (backup / database.FILE).exists() or records.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise InputError(f"{backup / database.FILE}: is missing or damaged; use another backup")
    if backup.resolve().is_relative_to(state_dir.resolve()):
        raise InputError(f"{backup}: lies within {state_dir}; move it out first")
    with contextlib.closing(StateLock(state_dir)):
        with contextlib.suppress(InputError):  # a damaged database is why one restores
            drain_leftovers(state_dir)
        # Nothing may be left to say which ids were given out since the backup, so all that could have been are skipped.
        first = next_free_id(backup) + max(int(_MOST_PARTS_PER_S * since_s), 0) + _LEAST_JUMP
        with contextlib.suppress(InputError):
            first = max(first, next_free_id(state_dir))
        try:
            write_note(state_dir / ID_FILE, str(first))
            for name in ID_FILE, LOCK_FILE:
                make_like(state_dir / name, state_dir)
            return first, _replace_content(state_dir, backup)
        except OSError as error:
            raise InputError(
                f"{state_dir}: cannot be restored: {error.strerror}; mend that, and restore again"
            ) from None


def _replace_content(state_dir: Path, backup: Path) -> Path | None:
    stay = {LOCK_FILE, LINK, ID_FILE}
    old = [entry for entry in state_dir.iterdir() if entry.name not in stay and not entry.name.startswith(_REPLACED)]
    with tempfile.TemporaryDirectory(prefix=".tilegate-", dir=state_dir) as scratch:
        for entry in backup.iterdir():
            if entry.name not in stay | {_TIME_FILE}:
                _copy(entry, Path(scratch, entry.name), owner=state_dir.stat())
        aside = Path(tempfile.mkdtemp(prefix=time.strftime(f"{_REPLACED}%Y%m%d-"), dir=state_dir)) if old else None
        for entry in old:
            entry.rename(f"{aside}/{entry.name}")
        for entry in Path(scratch).iterdir():
            entry.rename(state_dir / entry.name)
    os.sync()
    return aside


def _copy(source: Path, target: Path, owner: os.stat_result | None = None) -> None:
    """Images may be pruned meanwhile, and are then passed over."""
    with contextlib.suppress(FileNotFoundError):
        if source.is_dir():
            target.mkdir()
            for entry in source.iterdir():
                _copy(entry, target / entry.name, owner)
            shutil.copymode(source, target)
        else:
            shutil.copy(source, target)
        if owner and os.geteuid() == 0:
            os.chown(target, owner.st_uid, owner.st_gid)
