"""tilegate camera"""

import contextlib
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from config.errors import InputError
from config.products import PRODUCT_KINDS
from service.cli.options import ConfigArgument
from service.cli.terminal import TERMINAL, say

if TYPE_CHECKING:
    from service.workflows.camera_check import CameraReading

app = typer.Typer(no_args_is_help=True, help="Commission a camera. Stop the daemon first.", rich_markup_mode=None)


@app.command("list")
def list_cameras(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[CTI|CONFIG]...", show_default=False)] = None,
) -> None:
    """List the cameras of these producers, or of those in GENICAM_GENTL64_PATH."""
    from service.workflows import commissioning

    for producer, cameras in commissioning.list_cameras(files or []):
        say(f"{producer}:" if cameras else f"{producer}: no camera")
        for camera in cameras:
            say(f'  serial = "{camera.serial}"  # {camera.vendor} {camera.model}')


@app.command()
def check(
    config: ConfigArgument,
    seconds: Annotated[float | None, typer.Option(min=0, help="Without it, until Ctrl-C.")] = None,
) -> None:
    """Apply the settings, read them back, and show the camera live."""
    from service.workflows.camera_check import checking

    with checking(config) as camera:
        for node in camera.nodes:
            differing = "" if node.value == node.wanted else f"  (it was set to {node.wanted})"
            say(f"{node.name} = {node.value}{differing}")
        say("Calibrated." if camera.is_calibrated else "Not calibrated.")
        with contextlib.suppress(KeyboardInterrupt):
            for reading in camera.readings(math.inf if seconds is None else seconds, _show_part):
                say("  ".join(_figures(reading)))


def _show_part(rows: int | None, cause: str) -> None:
    say(f"  a part: {cause}" if rows is None else f"  a part: {rows} rows")


def _figures(reading: CameraReading) -> Iterator[str]:
    yield f"{reading.rows_per_s:.0f} rows/s"
    if picture := reading.picture:
        yield f"exposure {picture.exposure:.0%}  clipped {picture.clipped:.1%}  focus {picture.focus:.2f}"
    else:
        yield "no frames"
    yield f"sensor {'on' if reading.sensor else 'off'}, {reading.edges} edges"
    for name, count in reading.health.counters.items():
        if count and name not in ("frames", "short_frames"):
            yield f"{name} {count}"
    yield from reading.health.troubles.values()


@app.command()
def calibrate(
    config: ConfigArgument,
    square_mm: Annotated[float | None, typer.Option(min=0.1, help="Also measure a chessboard of such squares.")] = None,
) -> None:
    """Take dark and white references, and measure the scale and the lens."""
    from service.workflows import commissioning

    commissioning.calibrate(config, square_mm, TERMINAL, _wait_for)


def _wait_for(step: str) -> None:
    say(f"{step}, then press Enter.")
    if not sys.stdin.readline():
        raise InputError("calibrate asks for each step in turn; run it on a terminal")


@app.command()
def grab(
    config: ConfigArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Scans are added to it.")],
    parts: Annotated[int, typer.Option(min=1, metavar="N")] = 20,
) -> None:
    """Save the scans of the next parts, ready for train."""
    from service.workflows import commissioning

    if commissioning.grab(config, parts, out, TERMINAL).mm_per_px is None:
        say("The camera's scale is not calibrated, so sizes will be in pixels.")
    products = "|".join(PRODUCT_KINDS)
    say(f"Saved {parts} scans. Teach from them with: tilegate train {out} --product {products} --out RECIPE")
