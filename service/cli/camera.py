"""tilegate camera"""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import ConfigArgument

app = typer.Typer(no_args_is_help=True, help="Commission a camera. Stop the daemon first.", rich_markup_mode=None)


@app.command("list")
def list_cameras(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[CTI|CONFIG]...", show_default=False)] = None,
) -> None:
    """List the cameras of these producers, or of those in GENICAM_GENTL64_PATH."""
    from service.cli import commissioning

    commissioning.list_cameras(files or [])


@app.command()
def check(
    config: ConfigArgument,
    seconds: Annotated[float | None, typer.Option(min=0, help="Without it, until Ctrl-C.")] = None,
) -> None:
    """Apply the settings, read them back, and show the camera live."""
    from service.cli import camera_check

    camera_check.check(config, seconds)


@app.command()
def calibrate(
    config: ConfigArgument,
    square_mm: Annotated[float | None, typer.Option(min=0.1, help="Also measure a chessboard of such squares.")] = None,
) -> None:
    """Take dark and white references, and measure the scale and the lens."""
    from service.cli import commissioning

    commissioning.calibrate(config, square_mm)


@app.command()
def grab(
    config: ConfigArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Scans are added to it.")],
    parts: Annotated[int, typer.Option(min=1, metavar="N")] = 20,
) -> None:
    """Save the scans of the next parts, ready for train."""
    from service.cli import commissioning

    commissioning.grab(config, parts, out)
