"""tilegate doctor"""

import typer

from service.cli.options import ConfigArgument
from service.cli.terminal import TERMINAL, say


def doctor(config: ConfigArgument) -> None:
    """Check a line's file, recipes, ports, disk and camera, this machine's speed, and the deadline.

    Exits 0 if nothing is wrong, and 1 if anything is.
    """
    from config.line import read_line
    from service.workflows.diagnostics import Diagnostics

    failed = False
    for finding in Diagnostics(read_line(config), TERMINAL).findings():
        say(f"{finding.severity:4}  {finding.subject:9} {finding.words}")
        failed |= finding.severity == "FAIL"
    raise typer.Exit(failed)
