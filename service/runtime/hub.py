"""The hub: one loop that takes parts from acquisition, gives their scans to workers, and releases verdicts."""

import time
from dataclasses import dataclass
from typing import Any

import structlog

from acquisition.health import Trouble
from config.errors import InputError
from config.line import Line
from config.rig import Rig
from service.plc.state import Fault, State
from service.plc.tracking import Match, Tracker
from service.runtime import messages as say
from service.runtime.dispatch import Dispatcher, Job
from service.runtime.ledger import NO_MATCH, Ledger
from service.runtime.link import HubEnd
from service.runtime.opcua_feed import OpcUaFeed
from service.runtime.products import Product
from service.runtime.reporter import Reporter
from service.runtime.stage import Stage
from service.runtime.state_dir import PartIds
from service.runtime.supervisor import ACQUISITION, OPCUA, WORKER, Loss, Supervisor
from service.verdict import Judgement, Reason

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
        self, settings: Line, product: Product, ids: PartIds, link: HubEnd, children: Supervisor, reporter: Reporter
    ) -> None:
        self._settings, self._ids, self._link, self._children, self._reporter = settings, ids, link, children, reporter
        self._ledger = Ledger(settings.deadline_ms / 1000)
        self._dispatcher = Dispatcher(settings.queue_mb * 2**20)
        self._opcua = OpcUaFeed(reporter.line, link)
        reporter.adapters.append(self._opcua)
        window = settings.plc.number_window_ms
        self.tracker = Tracker((window[0] / 1000, window[1] / 1000)) if window else None
        self.offline = False
        self.stage = Stage(product, link, children, self._dispatcher, self._ledger, reporter)
        self._bound: dict[int, say.LoadRecipe] = {}  # the recipe of each part that is under the camera
        self._acquisition: _Acquisition | None = None
        self._blind_because = ""
        self._announced = 0
        self._warm = self._was_ready = self._stopping = False

    def stop(self) -> None:
        """Parts that are being inspected still get their results. Any other is rejected."""
        self._stopping = True
        self._reporter.stopping()

    def trigger(self) -> None:
        if self._acquisition and self._acquisition.started:
            self._link.send(self._acquisition.pid, say.Trigger())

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
        if self._reporter.line.verdicts == self._settings.source.parts and not self._stopping:
            self.stop()
        self._update_state()
        self._reporter.beat(now)
        return not self._stopping or len(self._ledger) > 0

    def _handle(self, pid: int, message: say.Message, pixels: Any, now: float) -> None:
        role = self._children.role_of(pid)
        if isinstance(message, say.Ready):
            self._children.note_ready(pid, now)
        match message:
            case say.Hello() if role is OPCUA and (opcua := self._settings.plc.opcua):
                self._link.send(pid, say.ServeOpcUa(opcua, self._settings.state_dir, self._settings.pass_lifetime_s))
            case say.Hello():
                self._link.send(pid, self.stage.product.load if role is WORKER else self.stage.camera_order)
            case say.Ready() if role is WORKER:
                self._dispatcher.add_worker(pid)
            case say.Ready() if role is OPCUA and (opcua := self._settings.plc.opcua):
                self._opcua.pid = pid
                log.info("opcua_listening", address=str(opcua.listen))
            case say.Ready(rig):
                self._acquisition, self.stage.rig = _Acquisition(pid), rig or Rig()
                self._blind_because = "" if self.stage.resetting_camera else self._blind_because
                self.stage.reply(ACQUISITION, "")
            case say.Loaded(error):
                if pid == self._dispatcher.resting:
                    self.stage.reply(WORKER, error)
            case say.Failed(cause, settings_at_fault):
                has_run = self._opcua.pid if role is OPCUA else self._was_ready or self.stage.resetting_camera
                if settings_at_fault and not has_run:
                    raise InputError(cause)
                self._children.end(pid, cause, now)
                if role is ACQUISITION:
                    self.stage.reply(ACQUISITION, cause)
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
            case say.Announced(at) if not self._stopping:
                self._open(self._ids.take(), at)
            case say.Scanned(last_row_at, shape, refusal) if self._ledger.open_parts():
                part = self._ledger.open_parts()[0]
                due_at, order = self._ledger.close(part, last_row_at), say.Inspect(part, self._bound.pop(part), shape)
                if refusal:
                    self._ledger.settle(part, refusal)
                elif not self._ledger.is_settled(part) and not self._dispatcher.submit(Job(order, pixels, due_at)):
                    self._refuse(part, Reason.OVERLOAD, "the queue of scans is full")

    def _open(self, part: int, at: float) -> None:
        match = self.tracker.arrive(part, at) if self.tracker else Match(0)
        self._announced += 1
        self._ledger.open(part, self.stage.product.ref, match.number)
        self._bound[part] = self.stage.product.load
        if self.offline or self.stage.resetting_camera:
            self._refuse(part, Reason.NOT_READY, "the line was offline")
        elif self.tracker and not match.number:
            self._ledger.settle(part, NO_MATCH)
        for earlier in match.doubtful:
            self._ledger.withdraw_number(earlier)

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

        listening = self._opcua.pid or not self._settings.plc.opcua
        if not self._warm and listening and self._dispatcher.workers == self._settings.workers:
            self._warm = True
            self._reporter.warm()
        if self._warm and (camera := self._acquisition) and not camera.started:
            camera.started = self._link.send(camera.pid, say.StartSource(self._announced))

    def _recover(self, loss: Loss, now: float) -> None:
        role, action = loss.role.name, "It is being replaced."
        if loss.pid == self._dispatcher.resting:
            self.stage.reply(WORKER, f"a worker was lost while it loaded the recipe: {loss.cause}")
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
            del self._bound[part]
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
        self.stage.can_change = self._warm and self._dispatcher.workers > 0 and not self._stopping
        if self._stopping or self.stage.resetting_camera:
            cause = "the daemon is stopping" if self._stopping else "the camera is being set for another product"
            self._reporter.set_state(State.OFFLINE, cause=cause)
        elif self._blind_because:
            self._reporter.set_state(State.ERROR, Fault.NO_ROWS, self._blind_because)
        elif fault := next((f for f in _RIG_FAULTS if f in self._reporter.health.troubles), None):
            self._reporter.set_state(State.ERROR, Fault[fault.upper()], self._reporter.health.troubles[fault])
        elif self._warm and not self._dispatcher.workers:
            self._reporter.set_state(State.ERROR, Fault.NO_WORKER, "no worker is running")
        elif self._acquisition and self._acquisition.heard_at:
            self._was_ready = True
            cause = "this is a trial" if self._settings.trial else "the PLC asked for it" if self.offline else ""
            self._reporter.set_state(State.OFFLINE if cause else State.READY, cause=cause)
