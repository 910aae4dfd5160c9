"""The dashboard on a million records with five browsers open, and a change of product from start to finish.

usage: python -m benchmarks.operating
"""

import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import tomlkit

from acquisition.simulator.line import SimulatedLine
from benchmarks.common import heading, row, timed_command
from benchmarks.records import SOURCE, fill
from config.line import SimulatorSource
from service.verdict import Reason
from tests.browser import chromium
from tests.daemon import Daemon, write_line
from tests.waiting import wait_until

PAGES = "/", "/trends", "/trends?hours=168", "/trends?lot=lot 3", "/parts", "/parts?reason=teaching&lot=lot 3"
PAGES += "/parts?since=2020-01-01&reason=reject", "/parts?id=500000", "/parts/1000001", "/metrics"


def dashboard(folder):
    fill(folder, 10**6)
    config = write_line(folder, "recipe", SOURCE | {"parts_per_minute": 300}, web={"listen": "127.0.0.1:0"})
    with Daemon(config) as daemon, chromium() as browser:
        home = f"http://127.0.0.1:{daemon.port('web_listening')}"
        daemon.plc.wait_for_results(10)
        page = browser.new_page()
        heading("page, with the line at 300 a minute", "slowest of 3 loads, ms")
        for path in PAGES:
            times = []
            for _ in range(3):
                began = time.perf_counter()
                assert page.goto(home + path).ok
                times.append(time.perf_counter() - began)
            row(path, f"{1000 * max(times):.0f}")
        for tab, path in zip([page, *(browser.new_page() for _ in range(4))], [*"////", "/trends"], strict=True):
            tab.goto(home + path)
        first = len(daemon.plc.results)
        page.wait_for_timeout(60_000)
        results = daemon.plc.results[first:]
        ages = np.quantile([result.age_ms for result in results], 0.99)
        print(f"\nWith five dashboards open on this machine, {sum(r.code < Reason.LATE for r in results)} of", end=" ")
        print(f"{len(results)} parts were inspected, 99% within {ages:.0f} ms.")


def change_of_product(folder):
    def simulate(**keys):
        """The plant's part, and no operator's: other tiles come down the belt."""
        config.write_text(
            tomlkit.dumps(tomlkit.parse(config.read_text()).unwrap() | {"source": {"kind": "simulator", **keys}})
        )
        seen = len(daemon.events("reloaded"))
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: len(daemon.events("reloaded")) > seen)

    config = write_line(folder, "recipe", {"kind": "simulator", "design": 8}, state_dir="changing")
    with Daemon(config) as daemon:
        daemon.plc.wait_for_results(2)
        simulate(design=3, faulty_share=0)
        seconds, _ = timed_command("train", "--from-line", config, "--parts", 20, input="yes\n")
        simulate(design=3)
        first = len(daemon.plc.results) + 2
        results = daemon.plc.wait_for_results(first + 40)[first:]
    truth = SimulatedLine(SimulatorSource(kind="simulator", design=3))
    right = sum(
        r.recipe == 2 and r.code < Reason.LATE and bool(r.code) == bool(truth.fault(r.part - 1)) for r in results
    )
    print(f"\nTaught by one command in {seconds:.0f} s, at 120 a minute; then {right} of {len(results)} were right.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        dashboard(Path(scratch))
        change_of_product(Path(scratch))
