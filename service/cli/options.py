"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

RecipeOption = Annotated[Path, typer.Option(metavar="FOLDER", help="A recipe that train wrote.")]
JobsOption = Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Images to judge at once.")]
ProductOption = Annotated[Literal["tile", "slate"], typer.Option(help="What the parts are.")]
ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="The line's file.")]
