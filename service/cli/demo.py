"""tilegate demo"""

from typing import Annotated

import typer


def demo(
    keep_running: Annotated[bool, typer.Option("--keep-running", help="Go on, with a dashboard.")] = False,
) -> None:
    """Watch simulated tiles and slates being judged by the daemon."""
    from service.cli.demo_lines import run_demo

    raise typer.Exit(0 if run_demo(keep_running) else 1)
