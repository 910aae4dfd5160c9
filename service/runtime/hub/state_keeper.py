"""Puts back what a running daemon needs in state_dir, if that is deleted or moved under it."""

import asyncio
import contextlib
import stat
from pathlib import Path

from config.errors import InputError
from config.recipe import HEADER_FILE
from config.writing import write_durably
from service.ipc.control import ControlServer
from service.records.journal import link_run_folder
from service.records.versions import keep_recipe
from service.runtime.hub.archive import Archive
from service.runtime.hub.changeover import Changeover
from service.runtime.lot import Lot
from service.runtime.prepared_recipe import store_choice
from service.runtime.state_dir import PartIds, StateLock

_LOOK_S = 0.25


class StateKeeper:
    """Watches state_dir, and puts back what has gone from it.

    The disk is touched off the hub's loop. The recorder begins a new database by itself.
    """

    def __init__(
        self, lock: StateLock, ids: PartIds, lot: Lot, control: ControlServer, changeover: Changeover, archive: Archive
    ) -> None:
        self._lock, self._ids, self._lot, self._control = lock, ids, lot, control
        self._changeover, self._archive, self._state_dir = changeover, archive, lock.path.parent
        self._mode = stat.S_IMODE(self._state_dir.stat().st_mode)
        self._calibration: tuple[Path, int, bytes] | None = None  # its path, when it was written, and its content
        self._mending = False

    async def run(self) -> None:
        while True:
            try:
                if await asyncio.to_thread(self._is_incomplete) or self._mending:
                    self._mending = True
                    self._archive.tell_loss(
                        f"{self._state_dir} or a file in it was deleted or moved, and is begun anew"
                    )
                    await asyncio.to_thread(self._mend)
                    await self._control.listen()
                    self._mending = False
            except (OSError, InputError) as error:
                self._archive.tell_loss(f"{self._state_dir} is gone or incomplete, and cannot be put back: {error}")
            await asyncio.sleep(_LOOK_S)

    def _is_incomplete(self) -> bool:
        self._remember_calibration()
        needed = [self._ids.path, self._control.path, self._changeover.in_force.load.folder / HEADER_FILE]
        needed += [self._calibration[0]] if self._calibration else []
        return not (self._lock.is_in_place() and all(path.exists() for path in needed))

    def _remember_calibration(self) -> None:
        path = getattr(self._changeover.in_force.open.source, "calibration", None)
        if not (path and path.is_relative_to(self._state_dir)):
            self._calibration = None
            return
        with contextlib.suppress(FileNotFoundError):
            written = path.stat().st_mtime_ns
            if not self._calibration or self._calibration[:2] != (path, written):
                self._calibration = path, written, path.read_bytes()

    def _mend(self) -> None:
        state_dir, recipe = self._state_dir, self._changeover.in_force
        if not self._lock.is_in_place():
            self._lock.take()
            state_dir.chmod(self._mode)
        self._ids.store()
        link_run_folder(state_dir, self._archive.journal_folder)
        if self._calibration and not (path := self._calibration[0]).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_durably(path, self._calibration[2])
        keep_recipe(state_dir, recipe.files)
        store_choice(recipe.settings, recipe.ref.number)
        self._lot.store()
