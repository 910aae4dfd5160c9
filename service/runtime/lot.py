"""The label that parts get as they arrive. It outlives a restart."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import structlog

from config.errors import InputError
from service.runtime.state_dir import write_note

_LONGEST = 100

log = structlog.get_logger()


class Lot:
    def __init__(self, state_dir: Path) -> None:
        self._path, self._thread = state_dir / "lot", ThreadPoolExecutor(1)
        self.label = ""
        with contextlib.suppress(OSError):
            if self._path.exists():
                self.label = self._path.read_bytes().decode(errors="replace").strip()
            else:  # while there is room for it
                write_note(self._path, "")

    def set(self, label: str, by: str) -> Future[None]:
        """It is in force at once, and stored off the loop."""
        if len(label := label.strip()) > _LONGEST or not label.isprintable():
            raise InputError(f"a lot's label is one line of at most {_LONGEST} printable characters")
        self.label = label
        log.info("lot", lot=label, by=by)
        return self._thread.submit(self._store)

    def _store(self) -> None:
        try:
            write_note(self._path, self.label)
        except OSError as error:
            log.error("lot_not_stored", cause=error.strerror, action="Set the lot again after the next restart.")

    def close(self) -> None:
        self._thread.shutdown()
