"""tilegate train"""

import math
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from config.checks import CHECK_KINDS
from config.errors import InputError
from config.products import Product
from service.cli.options import YesOption
from service.cli.terminal import TERMINAL, answer, say

if TYPE_CHECKING:
    from service.workflows.from_line import Decision, Draft

_QUESTION = "If every part in it is good, type yes. Or type the numbers of those to leave out, or no:"
_QUESTION_IF_REFUSED = "If some parts in it are bad, type their numbers to leave them out. Or type no:"


def train(
    product: Annotated[Product | None, typer.Option(help="What the parts are.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="RECIPE", help="The folder to write.")] = None,
    good: Annotated[list[Path] | None, typer.Argument(metavar="GOOD...", help="Good scans: files or folders.")] = None,
    checks: Annotated[list[str] | None, typer.Option(metavar="LIST", help=f"Of {','.join(CHECK_KINDS)}.")] = None,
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

    from config.recipe import REPORT_FILE
    from service.workflows import training

    request = training.Request(
        product=product,
        mm_per_px=scale,
        encoding=encoding,
        checks=chosen,
        layout=layout,
        method=method,
        false_reject=false_reject,
        window=window,
        threshold_rule=threshold_rule,
        designs=design or [],
        out=out,
        force=force,
        allow_blind=allow_blind,
    )
    if from_line:
        from service.workflows.from_line import teach_from_line

        decide = partial(_decide, yes)
        raise typer.Exit(not teach_from_line(from_line, request, (parts, most_parts), number, TERMINAL, decide))
    taught = training.train(good or [], shade_class or [], request, TERMINAL, eigen_pictures)
    say(f"{taught.headline()}: {taught.files.folder}, version {taught.files.version}")
    say(f"The report is {taught.files.folder / REPORT_FILE}")


def _decide(yes: bool, draft: Draft) -> Decision:
    from service.workflows.from_line import Decision

    headline = "The recipe fails its proof" if draft.is_refused else draft.taught.headline()
    say(f"{headline}. The report, with a picture of each part, is {draft.report}")
    if draft.on_dashboard:
        print("The dashboard links to it.")
    while True:
        reply = "yes" if yes else answer(_QUESTION_IF_REFUSED if draft.is_refused else _QUESTION)
        if re.fullmatch(r"y|yes|n|no|[0-9, ]*", reply):
            return Decision(reply.startswith("y"), [int(number) for number in re.findall("[0-9]+", reply)])


def _scale(text: str) -> tuple[float, float]:
    try:
        values = [float(value) for value in text.split(",")]
    except ValueError:
        values = []
    decimal_comma = len(set(values)) == 2 and "." not in text
    if decimal_comma or len(values) not in (1, 2) or not all(0 < value < math.inf for value in values):
        raise InputError(f"--mm-per-px: must be across,along with decimal points, such as 0.221,0.244, not {text!r}")
    return values[0], values[-1]
