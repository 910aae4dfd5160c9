"""tilegate recipe"""

from typing import Annotated

import typer

from config.errors import InputError
from service.cli.options import ConfigArgument

app = typer.Typer(no_args_is_help=True, help="Change what a running line inspects.", rich_markup_mode=None)


@app.command()
def select(config: ConfigArgument, number: Annotated[int, typer.Argument(help="As in the line's file.")]) -> None:
    """Change product between two parts. Selecting the recipe in force takes up any edit to it."""
    from config.line import read_state_dir
    from service.cli.progress import working
    from service.runtime.control import ask

    with working("Warming the workers"):
        answer = ask(read_state_dir(config), select=number)
    if answer["code"]:
        raise InputError(
            f"recipe {number} was refused (code {answer['code']}), and the old one stays: {answer['cause']}"
        )
    print(f"Recipe {number} is in force, at version {answer['version']}.")
