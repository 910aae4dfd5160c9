"""tilegate watch"""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError


def watch(file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Without it, stdin.")] = None) -> None:
    """The daemon's log, for people: journalctl -u tilegate@NAME -o cat -n 5000 -f | tilegate watch"""
    from rich.console import Console
    from rich.live import Live

    from service.cli.log_view import LogView

    if file is None and sys.stdin.isatty():
        raise InputError("watch reads the log: journalctl -u tilegate@NAME -o cat -n 5000 -f | tilegate watch")
    try:
        stream = file.open("rb") if file else sys.stdin.buffer
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}") from None
    view, console = LogView(), Console(highlight=False, markup=False, emoji=False)
    live = Live(console=console, get_renderable=view.footer) if console.is_terminal else contextlib.nullcontext()
    with stream, contextlib.suppress(KeyboardInterrupt), live:
        for line in stream:
            if said := view.read(line.decode(errors="replace")):
                console.print(said, soft_wrap=True)
    if not console.is_terminal:
        console.print(view.footer(), soft_wrap=True)
    if not view.events:
        raise InputError(f"{file or 'stdin'}: holds no line of tilegate's JSON log")
