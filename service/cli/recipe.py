"""tilegate recipe"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.options import ConfigArgument, YesOption
from service.cli.terminal import TERMINAL, answer

if TYPE_CHECKING:
    from service.workflows.revising import Proposal

app = typer.Typer(no_args_is_help=True, help="Change what a line inspects, and how.", rich_markup_mode=None)


@app.command()
def select(config: ConfigArgument, number: Annotated[int, typer.Argument(help="As in the line's file.")]) -> None:
    """Change product between two parts. Selecting the recipe in force takes up any edit to it."""
    from config.line import read_state_dir
    from service.workflows.running_line import put_in_force

    put_in_force(read_state_dir(config), number, TERMINAL)


@app.command()
def accept(
    config: ConfigArgument,
    parts: Annotated[list[str], typer.Argument(metavar="ID...", help="Of rejected parts, or ranges as in 120-160.")],
    shade_class: Annotated[str | None, typer.Option(metavar="NUMBER[:NAME]", help="Make them this class.")] = None,
    yes: YesOption = False,
) -> None:
    """Make a new version of a recipe, which passes these parts. It first shows which stored verdicts would change."""
    from service.workflows import revising

    raise typer.Exit(not revising.accept(config, parts, shade_class, TERMINAL, partial(_consent, yes)))


@app.command()
def revert(
    config: ConfigArgument,
    number: Annotated[int | None, typer.Argument(metavar="[NUMBER]", help="The one in force, if not given.")] = None,
    to: Annotated[str | None, typer.Option(metavar="VERSION", help="The one before, if not given.")] = None,
    yes: YesOption = False,
) -> None:
    """Put an earlier version of a recipe back. It first shows which stored verdicts would change."""
    from service.workflows import revising

    raise typer.Exit(not revising.revert(config, number, to, TERMINAL, partial(_consent, yes)))


def _consent(yes: bool, proposal: Proposal) -> bool:
    from service.cli.comparison import show_comparison

    show_comparison(proposal.preview, by_another_recipe=True)
    question = f"Replace version {proposal.old_version} of recipe {proposal.number} with {proposal.new_version}? [y/N]"
    if yes or answer(question) in ("y", "yes"):
        return True
    print("Nothing was changed.")
    return False
