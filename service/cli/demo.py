"""tilegate demo"""

import contextlib
import statistics
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.terminal import TERMINAL

if TYPE_CHECKING:
    from rich.console import Console

    from service.workflows.demo import Outcome

_REMIND_EVERY = 20  # parts, so that the dashboard's address does not scroll away


def demo(
    keep_running: Annotated[bool, typer.Option("--keep-running", help="Go on, with a dashboard.")] = False,
) -> None:
    """Watch simulated tiles and slates being judged by the daemon."""
    from rich.console import Console

    from service.workflows.demo import GOOD_PARTS, demo_sources, outcomes, prepare_line

    console, sources = Console(highlight=False, markup=False, soft_wrap=True), demo_sources(keep_running)
    runs: list[list[Outcome]] = []
    with tempfile.TemporaryDirectory(prefix="tilegate-demo-") as scratch, contextlib.suppress(KeyboardInterrupt):
        for source in sources:
            seen: list[Outcome] = []
            runs.append(seen)
            console.print(f"\nTeaching a recipe from {GOOD_PARTS} good simulated {source.product}s", style="bold")
            config = prepare_line(source, Path(scratch, source.product), TERMINAL)
            console.print(f"Running the daemon at {source.parts_per_minute:g} {source.product}s a minute", style="bold")
            console.print(f"{'what the PLC receives':48}{'verdict':26}truth", style="dim")
            for outcome in outcomes(source, config):
                if outcome.dashboard and len(seen) % _REMIND_EVERY == 0:
                    console.print(f"The dashboard is at http://{outcome.dashboard}/ until Ctrl-C", style="bold")
                seen.append(outcome)
                _show(console, outcome)
    console.print("\nSummary against the truth (simulated parts)", style="bold")
    for source, seen in zip(sources, runs, strict=False):
        console.print(f"{source.product}s: {_summary(seen)}")
    is_complete = all(source.parts in (None, len(seen)) for source, seen in zip(sources, runs, strict=False))
    raise typer.Exit(0 if is_complete else 1)


def _show(console: Console, outcome: Outcome) -> None:
    record, truth = outcome.record, outcome.fault or "good"
    console.print(record.encode().decode().strip(), end="  ")
    console.print(f"{record.words():26}", style="cyan" if record.status == "P" else "bold yellow", end="")
    console.print(truth if outcome.is_right else f"{truth}   <- wrong")


def _summary(seen: list[Outcome]) -> str:
    good, faulty = ([each.is_right for each in seen if bool(each.fault) == bad] for bad in (False, True))
    ages = [each.record.age_ms for each in seen] or [0]
    return (
        f"{len(seen)} verdicts; {sum(good)} of {len(good)} good passed, {sum(faulty)} of {len(faulty)} faulty caught; "
        f"{statistics.median(ages):.0f} ms after the last row (at most {max(ages)})"
    )
