"""The demo: teaches two recipes, runs the daemon on each, and listens as a PLC would."""

import contextlib
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import tomlkit
from rich.console import Console

from acquisition.images import thumbnail, write_image
from acquisition.simulator.line import SimulatedLine
from config.errors import InputError
from config.line import SimulatorSource
from config.recipe import GOLDEN_FILE, GOLDEN_PX
from service.cli.progress import track
from service.inspection.teach import Choices, teach
from service.plc.record import RECORD_BYTES, Record
from service.verdict import Reason

_GOOD_PARTS = 20
_REMIND_EVERY = 20  # parts, so that the address does not scroll away
_LINES = (
    SimulatorSource(
        kind="simulator",
        conveyor="two-belts",
        printed=True,
        parts=20,
        parts_per_minute=75,
        faulty_share=0.25,
        damaged_share=0.3,
    ),
    SimulatorSource(kind="simulator", product="slate", parts=14, parts_per_minute=100, faulty_share=0.5),
)

Outcome = tuple[str | None, Record]  # the true fault, and what the PLC was told
console = Console(highlight=False, markup=False, soft_wrap=True)


def run_demo(keep_running: bool) -> bool:
    """Whether every part got its verdict."""
    outcomes: list[list[Outcome]] = []
    lines = [_LINES[0], _LINES[1].model_copy(update={"parts": None}) if keep_running else _LINES[1]]
    with tempfile.TemporaryDirectory(prefix="tilegate-demo-") as scratch, contextlib.suppress(KeyboardInterrupt):
        for source in lines:
            outcomes.append([])
            config, truth = _prepare(source, Path(scratch, source.product)), SimulatedLine(source)
            console.print(f"{'what the PLC receives':48}{'verdict':26}truth", style="dim")
            for record in _results(config):
                outcomes[-1].append((truth.fault(record.part - 1), record))
                _show(*outcomes[-1][-1])
    console.print("\nSummary against the truth (simulated parts)", style="bold")
    for source, seen in zip(lines, outcomes, strict=False):
        _summarise(source, seen)
    return all(source.parts in (None, len(seen)) for source, seen in zip(lines, outcomes, strict=False))


def _prepare(source: SimulatorSource, folder: Path) -> Path:
    console.print(f"\nTeaching a recipe from {_GOOD_PARTS} good simulated {source.product}s", style="bold")
    good = SimulatedLine(source.model_copy(update={"faulty_share": 0, "damaged_share": 0, "seed": source.seed + 1}))
    scans = [good.scan(number) for number in track(range(_GOOD_PARTS), "Drawing parts")]
    names, recipe = [f"part {number + 1}" for number in range(_GOOD_PARTS)], folder / "recipe"
    designs = {folder / f"design/{number}.bmp": file for number, file in enumerate(good.design_files())}
    for path, file in designs.items():
        write_image(path, file)
    choices = Choices(source.product, mm_per_px=good.mm_per_px, designs=list(designs))
    taught = teach(names, scans.__getitem__, choices, recipe, track)
    replace(taught.files, extras={GOLDEN_FILE: thumbnail(scans[taught.golden], GOLDEN_PX)}).write(recipe)
    line = {
        "recipes": {"1": recipe.name},
        "source": source.model_dump(exclude_none=True),
        "plc": {"tcp": {"listen": "127.0.0.1:0"}},
    } | ({} if source.parts else {"web": {"listen": "127.0.0.1:0"}})
    (folder / "line.toml").write_text(tomlkit.dumps(line))
    console.print(f"Running the daemon at {source.parts_per_minute:g} {source.product}s a minute", style="bold")
    return folder / "line.toml"


def _results(config: Path) -> Iterator[Record]:
    command = [sys.executable, "-P", "-m", "service.cli.main", "run", str(config)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        assert daemon.stdout is not None
        try:
            listening = next((e for e in map(json.loads, daemon.stdout) if e["event"] == "plc_listening"), None)
            if listening is None:
                raise InputError("the demo's daemon did not start")
            dashboards: list[str] = []
            threading.Thread(target=_read_log, args=(daemon.stdout, dashboards), daemon=True).start()
            host, port = listening["address"].split(":")
            with socket.create_connection((host, int(port))) as plc, plc.makefile("rb") as stream:
                records = map(Record.decode, iter(lambda: stream.read(RECORD_BYTES), b""))
                for count, record in enumerate(record for record in records if record.kind == "R"):
                    if dashboards and count % _REMIND_EVERY == 0:
                        console.print(f"The dashboard is at http://{dashboards[0]}/ until Ctrl-C", style="bold")
                    yield record
        finally:
            daemon.terminate()
            daemon.wait()


def _read_log(log: Iterable[bytes], dashboards: list[str]) -> None:
    for event in map(json.loads, log):
        if event["event"] == "web_listening":
            dashboards.append(event["address"])


def _right(fault: str | None, record: Record) -> bool:
    return record.code < Reason.LATE and (record.status == "P") == (fault is None)


def _show(fault: str | None, record: Record) -> None:
    console.print(record.encode().decode().strip(), end="  ")
    console.print(f"{record.words():26}", style="cyan" if record.status == "P" else "bold yellow", end="")
    console.print(fault or "good", *([] if _right(fault, record) else ["  <- wrong"]))


def _summarise(source: SimulatorSource, seen: list[Outcome]) -> None:
    good, faulty = ([_right(*outcome) for outcome in seen if bool(outcome[0]) == bad] for bad in (False, True))
    ages = [record.age_ms for _, record in seen] or [0]
    console.print(
        f"{source.product}s: {len(seen)} verdicts; {sum(good)} of {len(good)} good passed, "
        f"{sum(faulty)} of {len(faulty)} faulty caught; "
        f"{statistics.median(ages):.0f} ms after the last row (at most {max(ages)})"
    )
