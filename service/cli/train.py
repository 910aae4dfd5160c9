"""tilegate train"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from config.errors import InputError
from service.cli.options import YesOption
from service.cli.words import say


def train(
    product: Annotated[Literal["tile", "slate"] | None, typer.Option(help="What the parts are.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="RECIPE", help="The folder to write.")] = None,
    good: Annotated[list[Path] | None, typer.Argument(metavar="GOOD...", help="Good scans: files or folders.")] = None,
    checks: Annotated[list[str] | None, typer.Option(metavar="LIST", help="Of geometry,shade,texture,surface.")] = None,
    mm_per_px: Annotated[
        list[str] | None, typer.Option(metavar="ACROSS,ALONG", help="Without it, sizes are pixels.")
    ] = None,
    design: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="The printer's file, or a folder of them. Repeatable.")
    ] = None,
    method: Annotated[Literal["learned", "paper"], typer.Option(help="Our rules, or the papers' own.")] = "learned",
    window: Annotated[int, typer.Option(metavar="3|5|7|9", help="The side of the shade check's window.")] = 3,
    false_reject: Annotated[float, typer.Option(metavar="SHARE", help="Of good parts, that may be rejected.")] = 0.01,
    threshold_rule: Annotated[Literal["range", "sigma"], typer.Option(help="For shade by the paper.")] = "range",
    layout: Annotated[Literal["belt", "frame"] | None, typer.Option(help="Overrides what train works out.")] = None,
    encoding: Annotated[Literal["srgb", "linear"] | None, typer.Option(help="Of the scans; srgb if unknown.")] = None,
    shade_class: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER[:NAME]=FOLDER", help="A shade class; give one for each.")
    ] = None,
    eigen_pictures: Annotated[bool, typer.Option("--eigen-pictures", help="Add them to the report.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the recipe in --out.")] = False,
    allow_blind: Annotated[bool, typer.Option("--allow-blind", help="Write a recipe that fails its proof.")] = False,
    from_line: Annotated[Path | None, typer.Option(metavar="CONFIG", help="Take a running line's next parts.")] = None,
    parts: Annotated[int, typer.Option(min=5, max=1000, metavar="N", help="With --from-line: at least so many.")] = 20,
    most_parts: Annotated[int, typer.Option(min=5, max=5000, metavar="N", help="With --from-line: at most.")] = 1000,
    number: Annotated[
        int | None, typer.Option(min=1, max=9999, help="With --from-line: for the PLC. The next one, if not given.")
    ] = None,
    yes: YesOption = False,
) -> None:
    """Teach a recipe from at least five good parts: from files, or from a running line."""
    if window not in (3, 5, 7, 9):
        raise InputError(f"--window: must be 3, 5, 7 or 9, not {window}")
    if not 1e-6 <= false_reject < 0.5:
        raise InputError(
            f"--false-reject: must be a share from 0.000001 to below 0.5, such as 0.01, not {false_reject}"
        )
    if mm_per_px and len(mm_per_px) > 1:
        raise InputError(f"--mm-per-px: is given twice; give across and along together, as in {','.join(mm_per_px)}")
    scale = _scale(mm_per_px[0]) if mm_per_px else None
    chosen = [name.strip().lower() for name in ",".join(checks).split(",")] if checks else None
    if from_line and (good or shade_class):
        raise InputError("--from-line: takes its parts from the line, so give no GOOD and no --shade-class")
    if not from_line and not (product and out):
        raise InputError("give --product and --out, or --from-line")

    from config.recipe import REPORT_FILE, Product
    from config.rig import Rig
    from service.cli.good_parts import design_files, gather, rig_of
    from service.cli.teaching import describe, is_refused, refusal, teach_from_files
    from service.inspection.teach import Choices

    designs = design_files(design or [])

    def choices_for(product: Product, rig: Rig) -> Choices:
        sizes, values = scale or rig.mm_per_px, encoding or rig.encoding or "srgb"
        return Choices(
            product, chosen, layout, method, sizes, false_reject, window, threshold_rule, values, None, designs
        )

    if from_line:
        from service.cli.from_line import line_to_teach, teach_from_line

        line, usual_product, rig = line_to_teach(from_line, product)
        number = number or min(max(line.recipes) + 1, 9999)
        if number in line.recipes and not force:
            raise InputError(
                f"--number: {number} is {line.recipes[number]}; choose another, or replace it with --force"
            )
        _check_free(out := out or line.recipes.get(number) or from_line.parent / f"recipes/product-{number}", force)
        choices = choices_for(usual_product, rig)
        raise typer.Exit(
            not teach_from_line(from_line, line, choices, (parts, most_parts), number, out, yes, allow_blind)
        )

    assert product and out
    _check_free(out, force)
    paths, names, classes = gather(good or [], shade_class or [])
    choices = replace(choices_for(product, rig_of(paths)), classes=classes)
    taught = teach_from_files(paths, names, choices, out, eigen_pictures)
    describe(taught)
    if is_refused(taught, allow_blind):
        raise refusal(taught, out)
    _check_free(out, force)
    taught.files.write(out)
    say(f"{taught.headline()}: {out}, version {taught.files.version}")
    say(f"The report is {out / REPORT_FILE}")


def _scale(text: str) -> tuple[float, float]:
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        values = []
    decimal_comma = len(set(values)) == 2 and "." not in text
    if decimal_comma or len(values) not in (1, 2) or not all(0 < value < math.inf for value in values):
        raise InputError(f"--mm-per-px: must be across,along with decimal points, such as 0.221,0.244, not {text!r}")
    return values[0], values[-1]


def _check_free(out: Path, force: bool) -> None:
    from config.recipe import HEADER_FILE

    if (out / HEADER_FILE).exists():
        if not force:
            raise InputError(f"{out}: is already a recipe; choose another --out, or replace it with --force")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not a recipe; choose a new or empty folder for --out")
