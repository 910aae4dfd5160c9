"""The `tilegate` command."""

import os
import sys
import traceback
from typing import Annotated

import typer

from config.errors import InputError
from service.cli import (
    camera,
    demo,
    doctor,
    evaluate,
    inspect,
    plc,
    recipe,
    records,
    run,
    simulate,
    status,
    train,
    watch,
)
from service.cli.terminal import say
from service.runtime.process_setup import ONE_THREAD, keep_freed_memory

# As OpenCV, the C library and the dynamic loader say it.
_OUT_OF_MEMORY = "insufficient memory", "bad_alloc", "cannot allocate memory", "failed to map segment"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in demo.demo, train.train, inspect.inspect, evaluate.evaluate, simulate.simulate:
    app.command()(command)
for about_a_line in run.run, status.status, watch.watch, doctor.doctor:
    app.command()(about_a_line)
for name, group in ("camera", camera), ("recipe", recipe), ("records", records), ("plc", plc):
    app.add_typer(group.app, name=name)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tilegate {version('tilegate')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Inspects tiles and slates on a conveyor, and tells the PLC which ones to eject."""
    if context.invoked_subcommand != "run":  # the hub inspects nothing, and its workers see to this themselves
        keep_freed_memory()


def main() -> None:
    os.environ.update(ONE_THREAD)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        say(f"tilegate: {error}", sys.stderr)
        sys.exit(2)
    except Exception as error:  # Python would exit with 1, which here means a reject
        if isinstance(error, MemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY):
            say("tilegate: there is not enough memory; free some, or use smaller scans or fewer --jobs", sys.stderr)
        else:
            traceback.print_exc()
        sys.exit(2)


if __name__ == "__main__":
    main()
