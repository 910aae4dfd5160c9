"""tilegate train"""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from config.errors import InputError
from service.cli.options import ProductOption
from service.cli.progress import track

_KEPT_BYTES = 2**30  # of decoded scans; the rest are read again on each pass
_LAYOUTS = {
    "belt": "The parts lie on a belt.",
    "frame": "The parts fill the frame (no belt all round them), so there is no geometry check.",
}


def train(
    good: Annotated[list[Path], typer.Argument(metavar="GOOD...", help="Scans of good parts: files or folders.")],
    product: ProductOption,
    out: Annotated[Path, typer.Option(metavar="RECIPE", help="The folder to write.")],
    checks: Annotated[str | None, typer.Option(metavar="LIST", help="Of geometry,shade,texture.")] = None,
    mm_per_px: Annotated[str | None, typer.Option(metavar="ACROSS,ALONG", help="Without it, sizes are pixels.")] = None,
    method: Annotated[Literal["learned", "paper"], typer.Option(help="Our rules, or the papers' own.")] = "learned",
    window: Annotated[int, typer.Option(metavar="3|5|7|9", help="The side of the shade check's window.")] = 3,
    false_reject: Annotated[float, typer.Option(metavar="SHARE", help="Of good parts, that may be rejected.")] = 0.01,
    threshold_rule: Annotated[Literal["range", "sigma"], typer.Option(help="For shade by the paper.")] = "range",
    layout: Annotated[Literal["belt", "frame"] | None, typer.Option(help="Overrides what train works out.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the recipe in --out.")] = False,
) -> None:
    """Teach a recipe from at least five good parts."""
    if window not in (3, 5, 7, 9):
        raise InputError(f"--window: must be 3, 5, 7 or 9, not {window}")
    if not 1e-6 <= false_reject < 0.5:
        raise InputError(
            f"--false-reject: must be a share from 0.000001 to below 0.5, such as 0.01, not {false_reject}"
        )
    scale = _scale(mm_per_px) if mm_per_px is not None else None
    _check_free(out, force)

    from acquisition.images import expand
    from acquisition.store import ImageStore
    from service.inspection.teach import Choices, teach

    paths = list({path.resolve(): path for path in expand(good)}.values())
    names = None if checks is None else [name.strip().lower() for name in checks.split(",")]
    choices = Choices(product, names, layout, method, scale, false_reject, window, threshold_rule)
    taught = teach(list(map(str, paths)), ImageStore(paths, _KEPT_BYTES).image, choices, out, track)
    _check_free(out, force)
    taught.files.write(out)

    header = taught.files.header()
    print(_LAYOUTS[header.layout])
    for note in taught.notes:
        print(f"Note: {note}.")
    print(f"Taught {', '.join(header.checks)} from {taught.parts} parts: {out}, version {taught.files.version}")


def _scale(text: str) -> tuple[float, float]:
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, 2) or not all(0 < value < math.inf for value in values):
        raise InputError(f"--mm-per-px: must be across,along with decimal points, such as 0.221,0.244, not {text!r}")
    return values[0], values[-1]


def _check_free(out: Path, force: bool) -> None:
    from config.recipe import HEADER_FILE

    if (out / HEADER_FILE).exists():
        if not force:
            raise InputError(f"{out}: is already a recipe; choose another --out, or replace it with --force")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not a recipe; choose a new or empty folder for --out")
