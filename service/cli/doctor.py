"""tilegate doctor"""

import typer

from service.cli.options import ConfigArgument
from service.cli.words import say


def doctor(config: ConfigArgument) -> None:
    """Check a line's file, recipes, ports, disk and camera, this machine's speed, and the deadline.

    Exits 0 if nothing is wrong, and 1 if anything is.
    """
    from config.line import read_line
    from service.cli.checkup import Checkup

    failed = False
    for level, subject, words in Checkup(read_line(config)).findings():
        say(f"{level:4}  {subject:9} {words}")
        failed |= level == "FAIL"
    raise typer.Exit(failed)
