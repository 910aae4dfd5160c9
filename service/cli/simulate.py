"""tilegate simulate"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from config.simulation import ConveyorKind, EdgeFinish, TileFormat
from service.cli.options import ProductOption
from service.cli.progress import track


def simulate(
    product: ProductOption,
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
    from acquisition.images import write_image
    from acquisition.simulator.line import SimulatedLine
    from config.line import SimulatorSource

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty; choose a new folder for --out")
    printed = printed or bool(design_file or faces)
    if product != "tile" and (damage, tile_format, edge, printed) != (False, "square", "cut", False):
        raise InputError("--format, --edge, --damage and printing are for tiles")
    plain = SimulatorSource(
        kind="simulator", product=product, design=design, seed=seed, conveyor=conveyor, format=tile_format, edge=edge
    ).model_copy(update={"printed": printed, "design_file": design_file, "faces": faces})
    for folder, numbers, share in ("train", range(train), 0), ("test", range(train, train + test), 0.5):
        shares = {"faulty_share": share / 2, "damaged_share": share * 2 / 3} if damage else {"faulty_share": share}
        line = SimulatedLine(plain.model_copy(update=shares))
        for number in track(numbers, f"Drawing parts to {folder}"):
            write_image(out / folder / (line.fault(number) or "good") / f"{number:05}.png", line.scan(number))
    for number, file in enumerate(line.design_files()):
        write_image(out / f"design/{number:03}.png", file)
    print(
        f"Wrote {train + test} simulated scans to {out}; their --mm-per-px is {line.mm_per_px[0]},{line.mm_per_px[1]}"
    )
