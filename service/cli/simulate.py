"""tilegate simulate"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from config.simulation import ConveyorKind, EdgeFinish, SimulatedProduct, TileFormat
from service.cli.terminal import TERMINAL, say


def simulate(
    product: Annotated[SimulatedProduct, typer.Option(help="What the parts are.")],
    out: Annotated[Path, typer.Option(metavar="SET", help="A new folder, for train/good and test/<kind>.")],
    train: Annotated[int, typer.Option(min=0, metavar="N", help="Good parts to teach from.")] = 20,
    test: Annotated[int, typer.Option(min=0, metavar="N", help="Parts to test on; about half are faulty.")] = 40,
    design: Annotated[int, typer.Option(min=0, metavar="N", help="Which tile product.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Which parts.")] = 1,
    conveyor: Annotated[ConveyorKind, typer.Option(help="What the parts lie on.")] = "flat",
    tile_format: Annotated[TileFormat, typer.Option("--format", help="The tiles' outline.")] = "square",
    edge: Annotated[EdgeFinish, typer.Option(help="The finish of their edges.")] = "cut",
    damage: Annotated[bool, typer.Option("--damage", help="Some tiles are chipped or of the wrong size.")] = False,
    printed: Annotated[bool, typer.Option("--printed", help="Inkjet tiles, whose design is written too.")] = False,
    design_file: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Print this picture.")
    ] = None,
    faces: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Printed faces; 0 for random cuts.")] = 0,
) -> None:
    """Write simulated scans, to try tilegate with no camera."""
    from config.line import SimulatorSource
    from service.workflows.simulating import write_set

    printed = printed or bool(design_file or faces)
    if product != "tile" and (damage, tile_format, edge, printed) != (False, "square", "cut", False):
        raise InputError("--format, --edge, --damage and printing are for tiles")
    plain = SimulatorSource(
        kind="simulator", product=product, design=design, seed=seed, conveyor=conveyor, format=tile_format, edge=edge
    ).model_copy(update={"printed": printed, "design_file": design_file, "faces": faces})
    across, along = write_set(plain, out, train, test, damage, TERMINAL)
    say(f"Wrote {train + test} simulated scans to {out}; their --mm-per-px is {across},{along}")
