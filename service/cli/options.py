"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RecipeOption = Annotated[Path, typer.Option(metavar="FOLDER", help="A recipe that train wrote.")]
JobsOption = Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Images to judge at once.")]
ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="The line's file.")]
LotOption = Annotated[str | None, typer.Option(metavar="LABEL", help="Only this lot.")]
SinceOption = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2027-03-14T06:00. Z makes it UTC.")]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help="Only what came before this.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
