"""The hub: one loop that takes parts from acquisition, gives their scans to workers, and releases verdicts."""

import time
from dataclasses import dataclass
from typing import Any

import structlog

from acquisition.health import Trouble
from config.errors import InputError
from config.line import Line
from service.plc.state import Fault, State
from service.runtime import messages as say
from service.runtime.dispatch import Dispatcher, Job
from service.runtime.ledger import Ledger
from service.runtime.link import HubEnd
from service.runtime.reporter import Reporter
from service.runtime.state_dir import PartIds
from service.runtime.supervisor import ACQUISITION, WORKER, Loss, Role, Supervisor
from service.verdict import Judgement, Reason, RecipeRef

SILENCE_S = 0.5
_TICK_S = 0.02
_RIG_FAULTS: tuple[Trouble, ...] = "lamp_failed", "sensor_stuck"
_HUNG_S = 2  # past its job's deadline

log = structlog.get_logger()


@dataclass(slots=True)
class _Acquisition:
    """The process that has its source open."""

    pid: int
    started: bool = False
    heard_at: float | None = None  # from when it streams


class Hub:
    def __init__(
        self,
        settings: Line,
        recipe: RecipeRef,
        orders: dict[Role, say.Message],
        ids: PartIds,
        link: HubEnd,
        children: Supervisor,
        reporter: Reporter,
    ) -> None:
        self._settings, self._recipe, self._orders = settings, recipe, orders
        self._ids, self._link, self._children, self._reporter = ids, link, children, reporter
        self._ledger = Ledger(settings.deadline_ms / 1000)
        self._dispatcher = Dispatcher(settings.queue_mb * 2**20)
        self._acquisition: _Acquisition | None = None
        self._blind_because = ""
        self._announced = 0
        self._warm = self._was_ready = self._stopping = False

    def stop(self) -> None:
        """Parts that are being inspected still get their results. Any other is rejected."""
        self._stopping = True

    async def run(self) -> None:
        while self._turn():
            now = time.monotonic()
            await self._link.wait(min(now + _TICK_S, self._ledger.next_due_at(), self._reporter.next_beat_at) - now)

    def _turn(self) -> bool:
        """False when it is time to exit."""
        for pid, message, pixels in self._link.received():
            if self._children.role_of(pid):
                self._handle(pid, message, pixels, time.monotonic())
        now = time.monotonic()
        self._watch_children(now)
        self._dispatch(now)
        for verdict in self._ledger.due(now := time.monotonic()):
            self._reporter.release(verdict, now)
        if self._reporter.line.verdicts == self._settings.source.parts:
            self.stop()
        self._update_state()
        self._reporter.beat(now)
        return not self._stopping or len(self._ledger) > 0

    def _handle(self, pid: int, message: say.Message, pixels: Any, now: float) -> None:
        is_worker = self._children.role_of(pid) is WORKER
        match message:
            case say.Hello():
                self._link.send(pid, self._orders[WORKER if is_worker else ACQUISITION])
            case say.Ready() if is_worker:
                self._children.note_ready(pid, now)
                self._dispatcher.add_worker(pid)
            case say.Ready():
                self._children.note_ready(pid, now)
                self._acquisition = _Acquisition(pid)
            case say.Failed(cause, settings_at_fault):
                if settings_at_fault and not self._was_ready:
                    raise InputError(cause)
                self._children.end(pid, cause, now)
            case say.Inspected(part, judgement):
                self._dispatcher.finish(pid, now)
                self._ledger.settle(part, judgement)
            case _ if self._acquisition:
                self._acquisition.heard_at, self._blind_because = now, ""
                self._follow_belt(message, pixels, now)

    def _follow_belt(self, message: say.Message, pixels: Any, now: float) -> None:
        match message:
            case say.Progress(health):
                self._reporter.follow(health)
            case say.RowsLost(cause):
                self._reporter.rows_lost(cause)
            case say.Announced() if not self._stopping:
                self._announced += 1
                self._ledger.open(self._ids.take(), self._recipe)
            case say.Scanned(last_row_at, shape, refusal) if self._ledger.open_parts():
                part = self._ledger.open_parts()[0]
                due_at = self._ledger.close(part, last_row_at)
                order = say.Inspect(part, self._ledger.recipe(part).version, shape)
                if refusal:
                    self._ledger.settle(part, refusal)
                elif not self._dispatcher.submit(Job(order, pixels, due_at)):
                    self._refuse(part, Reason.OVERLOAD, "the queue of scans is full")

    def _watch_children(self, now: float) -> None:
        camera = self._acquisition
        if camera and camera.heard_at and now - camera.heard_at > SILENCE_S:
            self._children.end(camera.pid, f"it was silent for {SILENCE_S * 1000:.0f} ms", now)
        for pid in self._dispatcher.overdue(now - _HUNG_S):
            self._children.end(pid, "it hung on a part", now)
        for loss in self._children.tend(now, replace=not self._stopping):
            self._recover(loss, now)
        if self._stopping:
            self._abandon_open_parts(now, Reason.NOT_READY, "the daemon was stopped")

        if not self._warm and self._dispatcher.workers == self._settings.workers:
            self._warm = True
            self._reporter.warm()
        if self._warm and (camera := self._acquisition) and not camera.started:
            camera.started = self._link.send(camera.pid, say.StartSource(self._announced))

    def _recover(self, loss: Loss, now: float) -> None:
        role, action = loss.role.name, "It is being replaced."
        log.error("process_lost", role=role, pid=loss.pid, cause=loss.cause, action=action, repeats=True)
        if loss.role is ACQUISITION:
            heard_at = self._acquisition.heard_at if self._acquisition else None
            self._acquisition, self._blind_because = None, f"acquisition stopped: {loss.cause}"
            self._abandon_open_parts(heard_at or now, Reason.ROWS_LOST, self._blind_because)
        elif job := self._dispatcher.remove_worker(loss.pid):
            self._refuse(job.order.part, Reason.INSPECTION_FAILED, f"its worker was lost: {loss.cause}")

    def _abandon_open_parts(self, last_row_at: float, reason: Reason, detail: str) -> None:
        for part in self._ledger.open_parts():
            self._ledger.close(part, last_row_at)
            self._refuse(part, reason, detail)

    def _dispatch(self, now: float) -> None:
        for pid, job in self._dispatcher.assign(now):
            if not self._link.send(pid, job.order, job.pixels):
                self._children.end(pid, "it could not be reached", now)
        for job in self._dispatcher.shed(now):
            if self._dispatcher.workers:
                self._refuse(job.order.part, Reason.OVERLOAD, "no worker was free in time")
            else:
                self._refuse(job.order.part, Reason.NOT_READY, "no worker was running")

    def _refuse(self, part: int, reason: Reason, detail: str) -> None:
        self._ledger.settle(part, Judgement.refused(reason, detail))

    def _update_state(self) -> None:
        if self._stopping:
            self._reporter.set_state(State.OFFLINE)
        elif self._blind_because:
            self._reporter.set_state(State.ERROR, Fault.NO_ROWS, self._blind_because)
        elif fault := next((f for f in _RIG_FAULTS if f in self._reporter.health.troubles), None):
            self._reporter.set_state(State.ERROR, Fault[fault.upper()], self._reporter.health.troubles[fault])
        elif self._warm and not self._dispatcher.workers:
            self._reporter.set_state(State.ERROR, Fault.NO_WORKER, "no worker is running")
        elif self._acquisition and self._acquisition.heard_at:
            self._was_ready = True
            self._reporter.set_state(State.READY)
