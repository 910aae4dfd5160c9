"""tilegate records"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from config.errors import InputError
from service.cli.options import ConfigArgument, JobsOption, LotOption, SinceOption, UntilOption
from service.cli.terminal import TERMINAL, say

app = typer.Typer(no_args_is_help=True, help="What a line saw and decided.", rich_markup_mode=None)


@app.command()
def export(
    config: ConfigArgument,
    lot: LotOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    what: Annotated[
        Literal["parts", "spells", "changes"], typer.Option(help="Spells are when it was blind.")
    ] = "parts",
    as_json: Annotated[bool, typer.Option("--json", help="JSON lines in place of CSV.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file, in place of stdout.")] = None,
) -> None:
    """Write the records of a lot, of a time, or all."""
    from service.records import export
    from service.workflows.records import exported, filter_of

    with (
        exported(config, what, filter_of(lot, since, until), TERMINAL) as rows,
        _written(out, "utf-8" if as_json else "utf-8-sig") as stream,
    ):
        if as_json:
            export.write_json(rows, stream)
        else:
            export.write_csv(map(export.flat, rows) if what == "parts" else rows, export.COLUMNS[what], stream)


@contextlib.contextmanager
def _written(path: Path | None, encoding: str) -> Iterator[TextIO]:
    """A file is never replaced, and never left half written."""
    if path is None:
        yield sys.stdout
        return
    try:
        stream = path.open("x", encoding=encoding, newline="")
        try:
            with stream:
                yield stream
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise InputError(f"--out: {path} cannot be written: {error.strerror}") from None


@app.command()
def report(
    config: ConfigArgument,
    lot: LotOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file; report-TIME.html if not given.")] = None,
) -> None:
    """Write a lot's or a shift's figures as one HTML file. With no lot and no time, those of the last 8 hours."""
    from datetime import datetime, timedelta

    from service.workflows.records import filter_of, report_page

    now = datetime.now().astimezone()
    if not (lot or since or until):
        since = (now - timedelta(hours=8)).isoformat()
    page = report_page(config, filter_of(lot, since, until), TERMINAL)
    with _written(out := out or Path(f"report-{now:%Y%m%d-%H%M%S}.html"), "utf-8") as stream:
        stream.write(page.decode())
    say(f"The report is {out}")


@app.command()
def rejudge(
    config: ConfigArgument,
    recipe: Annotated[Path | None, typer.Option(metavar="FOLDER", help="In place of each part's own.")] = None,
    lot: LotOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    number: Annotated[
        int | None, typer.Option(min=1, max=9999, help="Only parts judged by this recipe number.")
    ] = None,
    part: Annotated[int | None, typer.Option("--id", min=1, max=10**10, help="Only this part.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for every scan, and nothing else.")] = False,
    jobs: JobsOption = 1,
) -> None:
    """Judge stored scans again, and list what differs from the record.

    Exits 0 if nothing does, 1 if anything does, and 2 if there is no such scan or one cannot be judged.
    """
    from dataclasses import replace

    from service.cli.comparison import show_comparison
    from service.workflows.records import filter_of
    from service.workflows.rejudging import rejudge

    wanted = filter_of(lot, since, until, number)
    if part:
        wanted = replace(wanted, first_id=part, last_id=part)
    raise typer.Exit(show_comparison(rejudge(config, wanted, recipe, jobs, TERMINAL), bool(recipe), as_json))


@app.command()
def backup(config: ConfigArgument, out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")]) -> None:
    """Copy the records, their images and the rest of state_dir. The daemon may be running."""
    from service.workflows.backup import back_up
    from service.workflows.records import records_of

    with records_of(config, TERMINAL) as (state_dir, _):
        back_up(state_dir, out)
    say(f"The backup is {out}. Put it back only with: tilegate records restore")


@app.command()
def restore(config: ConfigArgument, folder: Annotated[Path, typer.Argument(metavar="BACKUP")]) -> None:
    """Put a backup back, so that no part id is used twice. Stop the daemon first. Nothing is deleted."""
    from config.line import read_state_dir
    from service.workflows.backup import restore

    next_id, aside = restore(read_state_dir(config), folder)
    say(f"The backup is restored, and part ids go on from {next_id}.")
    if aside:
        say(f"What state_dir held is now in {aside}")


@app.command()
def lot(
    config: ConfigArgument,
    label: Annotated[str | None, typer.Argument(metavar="[LABEL]", help='"" ends the lot.')] = None,
) -> None:
    """Label the parts that arrive from now on. With no label, show the lot in force."""
    from config.line import read_state_dir
    from service.workflows.running_line import lot_of_line

    in_force = lot_of_line(read_state_dir(config), label)
    print(f"The lot is {in_force}" if in_force else "No lot is set.")
