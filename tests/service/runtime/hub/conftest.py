"""A hub in the test's own process. The test speaks for its children, and turns its loop by hand."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from config.line import read_line
from service.ipc import messages as say
from service.monitors.alarms import Alarms
from service.plc.state import LineState
from service.records.journal import Journal
from service.runtime.hub.archive import Archive
from service.runtime.hub.hub import Hub
from service.runtime.hub.reporter import Reporter
from service.runtime.lot import Lot
from service.runtime.prepared_recipe import prepare
from service.runtime.state_dir import PartIds
from service.runtime.supervisor import ACQUISITION, RECORDER, WORKER, Loss
from service.verdict import CheckResult, Judgement
from tests.daemon import write_line


class Children:
    """Takes the place of both the link and the supervisor."""

    def __init__(self):
        self.roles = {1: ACQUISITION, 2: RECORDER, 3: WORKER, 4: WORKER}
        self.inbox, self.sent, self.losses = [], [], []

    def received(self):
        waiting, self.inbox = self.inbox, []
        return waiting

    def send(self, pid, message, pixels=None):
        self.sent.append((pid, message))
        return pid in self.roles

    def is_bound(self):
        return True

    def role_of(self, pid):
        return self.roles.get(pid)

    def note_word(self, pid, now, ready):
        pass

    def stopped(self, now):
        return []

    def end(self, pid, cause, now):
        self.losses.append(Loss(self.roles.pop(pid), pid, cause, retired=False))

    def tend(self, now, replace):
        losses, self.losses = self.losses, []
        return losses


class Bench:
    camera, recorder = 1, 2
    good = Judgement({"shade": CheckResult(0.5)})

    def __init__(self, folder, settings, closing):
        self.now, self.children, self.verdicts, self.line = 1000.0, Children(), [], LineState(1)
        self.settings, self.alarms = settings, Alarms(self.line)
        (folder / "run").mkdir()
        settings.state_dir.mkdir()
        self.archive = Archive(settings, Journal(folder / "run"), self.children, self.alarms)
        plc = SimpleNamespace(publish=lambda verdict, _: self.verdicts.append(verdict), beat=lambda _: None)
        reporter = Reporter(self.line, [plc], self.alarms, self.archive)
        ids, lot = closing(PartIds(settings.state_dir)), closing(Lot(settings.state_dir))
        clients = {RECORDER: self.archive}
        self.hub = closing(Hub(prepare(settings, 1), ids, lot, self.children, self.children, clients, reporter))

    def hear(self, pid, message, pixels=None):
        self.children.inbox.append((pid, message, pixels))
        return self.hub.turn()

    def wait(self, seconds):
        """With the camera reporting all the while."""
        for _ in range(round(seconds / 0.01)):
            self.now += 0.01
            self.hear(self.camera, say.Progress(say.Health(), self.now))

    def part_comes(self, size=12):
        self.hear(self.camera, say.Announced(self.now))
        self.hear(self.camera, say.Scanned(self.now, (1, size)), bytes(size))

    def orders(self, kind):
        return [(pid, message) for pid, message in self.children.sent if isinstance(message, kind)]

    def answer(self, part, judgement=good):
        (worker,) = [pid for pid, order in self.orders(say.Inspect) if order.part == part]
        return self.hear(worker, say.Inspected(part, judgement))

    @property
    def codes(self):
        return [verdict.judgement.code for verdict in self.verdicts]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Gives a hub that is ready, with these keys in its line's file. Its clock is the bench's."""
    with contextlib.ExitStack() as opened:

        def start(**keys):
            recipes = dict.fromkeys("12", str(Path("tests/fixtures/format-1-lesson").absolute()))
            settings = read_line(write_line(tmp_path, "", {"kind": "simulator"}, recipes=recipes, **keys))
            bench = Bench(tmp_path, settings, lambda each: opened.enter_context(contextlib.closing(each)))
            for module in "hub", "archive", "reporter":
                monkeypatch.setattr(f"service.runtime.hub.{module}.time", SimpleNamespace(monotonic=lambda: bench.now))
            for pid in list(bench.children.roles):
                bench.hear(pid, say.Ready())
            bench.wait(0.01)
            return bench

        yield start
