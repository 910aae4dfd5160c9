"""Asking a line for its status, and changing its product or its lot."""

import os
from pathlib import Path

from config.errors import InputError
from config.line import read_state_dir
from service.ipc.control import Hung, NoDaemon, ask, ask_status
from service.ipc.status import LineStatus
from service.runtime.lot import LOT_FILE, checked_label, stored_lot
from service.runtime.state_dir import write_note
from service.workflows.progress import Progress

_STORING_S = 5


def status_of(config: Path) -> LineStatus:
    """Raises NoDaemon."""
    return ask_status(read_state_dir(config))


def put_in_force(state_dir: Path, number: int, progress: Progress, reload: bool = False) -> None:
    """With `reload`, the daemon first reads the line's file again. Raises InputError if the recipe is refused."""
    with progress.working("Warming the workers"):
        answer = ask(state_dir, None, **{"reload" if reload else "select": number})
    if answer["code"]:
        raise InputError(
            f"recipe {number} was refused (code {answer['code']}), and the old one stays: {answer['cause']}"
        )
    progress.tell(f"Recipe {number} is in force, at version {answer['version']}.")


def lot_of_line(state_dir: Path, label: str | None) -> str:
    """The lot in force. A label that is given is first set, through the daemon or for its next start."""
    try:
        return ask_status(state_dir, _STORING_S, **({} if label is None else {"lot": label})).lot
    except Hung:
        raise
    except NoDaemon:
        pass
    try:
        if label is not None:
            state_dir.mkdir(parents=True, exist_ok=True)
            write_note(state_dir / LOT_FILE, checked_label(label))
            os.chown(state_dir / LOT_FILE, state_dir.stat().st_uid, -1)  # root's must not be closed to the daemon
        return stored_lot(state_dir)
    except OSError as error:
        raise InputError(f"{state_dir / LOT_FILE}: cannot be used: {error.strerror}") from None
