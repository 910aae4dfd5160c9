"""The label that parts get as they arrive. It outlives a restart."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import structlog

from config.errors import InputError
from config.text import plain
from service.runtime.state_dir import write_note

LOT_FILE = "lot"
_LONGEST = 100

log = structlog.get_logger()


def checked_label(label: str) -> str:
    label = label.replace("\N{NO-BREAK SPACE}", " ").strip()
    if len(label) > _LONGEST or plain(label) != label:
        raise InputError(f"a lot's label is one line of at most {_LONGEST} printable characters, not {label[:200]!r}")
    return label


def stored_lot(state_dir: Path) -> str:
    with contextlib.suppress(FileNotFoundError):
        return (state_dir / LOT_FILE).read_bytes().decode(errors="replace").strip()
    return ""


class Lot:
    """The label in force. It is stored off the hub's loop."""

    def __init__(self, state_dir: Path) -> None:
        self._path, self._thread = state_dir / LOT_FILE, ThreadPoolExecutor(1)
        self.label = ""
        with contextlib.suppress(OSError):
            self.label = stored_lot(state_dir)
            write_note(self._path, self.label)  # so that the file is there before the disk is full

    def set(self, label: str, by: str) -> Future[None]:
        """It is in force at once, and stored off the loop."""
        self.label = checked_label(label)
        log.info("lot", lot=self.label, by=by)
        return self._thread.submit(self.store)

    def store(self) -> None:
        try:
            write_note(self._path, self.label)
        except OSError as error:
            log.error("lot_not_stored", cause=error.strerror, action="Set the lot again after the next restart.")

    def close(self) -> None:
        self._thread.shutdown()
