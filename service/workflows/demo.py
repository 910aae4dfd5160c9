"""The demo: teaches two recipes, runs the daemon on each, and listens as a PLC would."""

import json
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import tomlkit

from acquisition.images import thumbnail, write_image
from acquisition.simulator.line import SimulatedLine
from config.errors import InputError
from config.line import SimulatorSource
from config.recipe import GOLDEN_FILE, GOLDEN_PX
from service.inspection.training.teach import TrainingOptions, teach
from service.plc.record import RECORD_BYTES, Record
from service.verdict import was_inspected
from service.workflows.progress import Progress

GOOD_PARTS = 20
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


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the PLC was told of a simulated part, beside the truth."""

    fault: str | None
    record: Record
    dashboard: str  # its address, once the line has one

    @property
    def is_right(self) -> bool:
        return was_inspected(self.record.code) and (self.record.status == "P") == (self.fault is None)


def demo_sources(keep_running: bool) -> list[SimulatorSource]:
    """With `keep_running`, the last has no end, and gets a dashboard."""
    tiles, slates = _LINES
    return [tiles, slates.model_copy(update={"parts": None}) if keep_running else slates]


def prepare_line(source: SimulatorSource, folder: Path, progress: Progress) -> Path:
    """Teach a recipe, and write a line's file for it."""
    good = SimulatedLine(source.model_copy(update={"faulty_share": 0, "damaged_share": 0, "seed": source.seed + 1}))
    scans = [good.scan(number) for number in progress.track(range(GOOD_PARTS), "Drawing parts")]
    names, recipe = [f"part {number + 1}" for number in range(GOOD_PARTS)], folder / "recipe"
    designs = {folder / f"design/{number}.bmp": file for number, file in enumerate(good.design_files())}
    for path, file in designs.items():
        write_image(path, file)
    options = TrainingOptions(source.product, mm_per_px=good.mm_per_px, designs=list(designs))
    taught = teach(names, scans.__getitem__, options, recipe, progress.track)
    replace(taught.files, extras={GOLDEN_FILE: thumbnail(scans[taught.golden], GOLDEN_PX)}).write(recipe)
    line = {
        "recipes": {"1": recipe.name},
        "source": source.model_dump(exclude_none=True),
        "plc": {"tcp": {"listen": "127.0.0.1:0"}},
    } | ({} if source.parts else {"web": {"listen": "127.0.0.1:0"}})
    (folder / "line.toml").write_text(tomlkit.dumps(line))
    return folder / "line.toml"


def outcomes(source: SimulatorSource, config: Path) -> Iterator[Outcome]:
    """Run the daemon, and listen as a PLC would."""
    truth = SimulatedLine(source)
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
                for record in records:
                    if record.kind == "R":
                        yield Outcome(truth.fault(record.part - 1), record, "".join(dashboards[:1]))
        finally:
            daemon.terminate()
            daemon.wait()


def _read_log(log: Iterable[bytes], dashboards: list[str]) -> None:
    for event in map(json.loads, log):
        if event["event"] == "web_listening":
            dashboards.append(event["address"])
