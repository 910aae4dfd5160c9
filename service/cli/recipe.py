"""tilegate recipe"""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from service.cli.options import ConfigArgument, YesOption

app = typer.Typer(no_args_is_help=True, help="Change what a line inspects, and how.", rich_markup_mode=None)


@app.command()
def select(config: ConfigArgument, number: Annotated[int, typer.Argument(help="As in the line's file.")]) -> None:
    """Change product between two parts. Selecting the recipe in force takes up any edit to it."""
    from config.line import read_state_dir

    put_in_force(read_state_dir(config), number)


def put_in_force(state_dir: Path, number: int, request: str = "select") -> None:
    from service.cli.progress import working
    from service.runtime.control import ask

    with working("Warming the workers"):
        answer = ask(state_dir, None, **{request: number})
    if answer["code"]:
        raise InputError(
            f"recipe {number} was refused (code {answer['code']}), and the old one stays: {answer['cause']}"
        )
    print(f"Recipe {number} is in force, at version {answer['version']}.")


@app.command()
def accept(
    config: ConfigArgument,
    parts: Annotated[list[str], typer.Argument(metavar="ID...", help="Of rejected parts, or ranges as in 120-160.")],
    shade_class: Annotated[str | None, typer.Option(metavar="NUMBER[:NAME]", help="Make them this class.")] = None,
    yes: YesOption = False,
) -> None:
    """Make a new version of a recipe, which passes these parts. It first shows which stored verdicts would change."""
    from service.cli import revising

    raise typer.Exit(not revising.accept(config, parts, shade_class, yes))


@app.command()
def revert(
    config: ConfigArgument,
    number: Annotated[int | None, typer.Argument(metavar="[NUMBER]", help="The one in force, if not given.")] = None,
    to: Annotated[str | None, typer.Option(metavar="VERSION", help="The one before, if not given.")] = None,
    yes: YesOption = False,
) -> None:
    """Put an earlier version of a recipe back. It first shows which stored verdicts would change."""
    from service.cli import revising

    raise typer.Exit(not revising.revert(config, number, to, yes))
