"""The label that parts get as they arrive. It outlives a restart."""

import contextlib
import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import structlog

from config.errors import InputError
from config.text import plain
from service.runtime import control
from service.runtime.state_dir import write_note

_FILE = "lot"
_LONGEST = 100
_STORING_S = 5

log = structlog.get_logger()


def _checked(label: str) -> str:
    label = label.replace("\N{NO-BREAK SPACE}", " ").strip()
    if len(label) > _LONGEST or plain(label) != label:
        raise InputError(f"a lot's label is one line of at most {_LONGEST} printable characters, not {label[:200]!r}")
    return label


def _stored(state_dir: Path) -> str:
    with contextlib.suppress(FileNotFoundError):
        return (state_dir / _FILE).read_bytes().decode(errors="replace").strip()
    return ""


class Lot:
    def __init__(self, state_dir: Path) -> None:
        self._path, self._thread = state_dir / _FILE, ThreadPoolExecutor(1)
        self.label = ""
        with contextlib.suppress(OSError):
            self.label = _stored(state_dir)
            write_note(self._path, self.label)  # so that the file is there before the disk is full

    def set(self, label: str, by: str) -> Future[None]:
        """It is in force at once, and stored off the loop."""
        self.label = _checked(label)
        log.info("lot", lot=self.label, by=by)
        return self._thread.submit(self.store)

    def store(self) -> None:
        try:
            write_note(self._path, self.label)
        except OSError as error:
            log.error("lot_not_stored", cause=error.strerror, action="Set the lot again after the next restart.")

    def close(self) -> None:
        self._thread.shutdown()


def lot_of_line(state_dir: Path, label: str | None) -> str:
    """For a command: set it if one is given, through the daemon or for its next start, and return it."""
    try:
        return control.ask(state_dir, _STORING_S, **({} if label is None else {"lot": label}))["lot"]
    except control.Hung:
        raise
    except control.NoDaemon:
        pass
    try:
        if label is not None:
            state_dir.mkdir(parents=True, exist_ok=True)
            write_note(state_dir / _FILE, _checked(label))
            os.chown(state_dir / _FILE, state_dir.stat().st_uid, -1)  # root's must not be closed to the daemon
        return _stored(state_dir)
    except OSError as error:
        raise InputError(f"{state_dir / _FILE}: cannot be used: {error.strerror}") from None
