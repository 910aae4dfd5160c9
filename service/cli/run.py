"""tilegate run"""

from pathlib import Path
from typing import Annotated

import typer


def run(config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The line's file.")]) -> None:
    """Run the daemon for one line, until SIGTERM or Ctrl-C."""
    from config.line import read_line
    from service.runtime.daemon import run_daemon

    run_daemon(read_line(config))
