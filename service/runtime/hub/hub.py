"""The hub: one loop that takes parts from acquisition, gives their scans to workers, and releases verdicts."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from acquisition.health import Trouble
from config.errors import InputError
from config.line import Line
from config.rig import Rig
from service.ipc import messages as say
from service.ipc.link import HubEnd
from service.plc.state import Fault, Selection, State
from service.runtime.hub.changeover import Changeover, Finished
from service.runtime.hub.changeover_runner import ChangeoverRunner
from service.runtime.hub.child_client import ChildClient
from service.runtime.hub.dispatch import Dispatcher
from service.runtime.hub.intake import Intake
from service.runtime.hub.ledger import Ledger
from service.runtime.hub.reporter import TRIAL, Reporter
from service.runtime.lot import Lot
from service.runtime.prepared_recipe import PreparedRecipe
from service.runtime.state_dir import PartIds
from service.runtime.supervisor import ACQUISITION, WORKER, Loss, Role, Supervisor
from service.verdict import Reason

SILENCE_S = 0.5
_FIRST_WORD_S = 10  # that a source may take to start
_TICK_S = 0.02
_RIG_FAULTS: tuple[Trouble, ...] = "camera_frozen", "lamp_failed", "sensor_stuck"
_HUNG_S = 2  # past its job's deadline
_LAST_IMAGES_S = 5  # that a stop waits for the recorder


@dataclass(slots=True)
class _Acquisition:
    """The process that has its source open."""

    pid: int
    started_at: float = math.inf
    heard_at: float | None = None  # from when it streams


class Hub:
    """Keeps the promise: every part that is seen gets exactly one verdict, in belt order, by its deadline.

    It owns the ledger, the dispatcher, the intake and the changeover, which hold its rules, and passes each message
    from a child to the one that it concerns. It ends children that hang, and works out the state that the PLC is told.
    Nothing that it does waits, and it never reads a pixel.
    """

    def __init__(
        self,
        recipe: PreparedRecipe,
        ids: PartIds,
        lot: Lot,
        link: HubEnd,
        children: Supervisor,
        clients: dict[Role, ChildClient],
        reporter: Reporter,
    ) -> None:
        self._link, self._children, self._clients, self._reporter = link, children, clients, reporter
        self._archive = reporter.archive
        self._ledger = Ledger(recipe.settings.deadline_ms / 1000)
        self._dispatcher = Dispatcher(recipe.settings.queue_mb * 2**20)
        self.changeover = Changeover(recipe)
        self._runner = ChangeoverRunner(self.changeover, link, children, reporter)
        self.intake = Intake(ids, lot, self.changeover, self._ledger, self._dispatcher, self._archive)
        reporter.recipe_in_force(recipe.ref, "start")
        self._acquisition: _Acquisition | None = None
        self._blind_because = ""
        self._warm = self._was_ready = self._stopping = False
        self._leave_by = math.inf
        self._apply(recipe.settings)

    def _apply(self, settings: Line) -> None:
        self._settings, self._ledger.deadline_s = settings, settings.deadline_ms / 1000
        self.intake.apply(settings.plc)
        self._archive.apply(settings)
        self._reporter.apply(settings)

    def stop(self) -> None:
        """Parts that are being inspected still get their results. Any other is rejected."""
        self._stopping, self._leave_by = True, min(time.monotonic() + _LAST_IMAGES_S, self._leave_by)
        self._reporter.stopping()

    def trigger(self) -> None:
        if self._acquisition and self._acquisition.started_at < math.inf:
            self._link.send(self._acquisition.pid, say.SensorTripped())

    @property
    def can_change(self) -> bool:
        return self._warm and self._dispatcher.workers > 0 and not (self._stopping or self._runner.is_busy)

    def change(self, settings: Line, number: int, by: str, done: Callable[[Finished], None]) -> None:
        """Begin to put a recipe in force, with these settings. `done` is called once, now or in a later turn."""
        if not self.can_change:
            done(Finished(Selection.BUSY, "the daemon is starting, stopping, or changing product; try again"))
        elif number not in settings.recipes:
            done(Finished(Selection.UNKNOWN, f"the line's file, as last loaded, has no recipe {number}"))
        else:
            self._runner.begin(settings, number, by, done)

    def close(self) -> None:
        self._runner.close()

    async def run(self) -> None:
        while self.turn():
            now = time.monotonic()
            await self._link.wait(min(now + _TICK_S, self._ledger.next_due_at(), self._reporter.next_beat_at) - now)

    def turn(self) -> bool:
        """Do all that is due. False when it is time to exit."""
        began = time.monotonic()  # children are judged as of now, so that a pause of the hub is not taken for theirs
        for pid, message, pixels in self._link.received():
            if role := self._children.role_of(pid):
                self._handle(pid, role, message, pixels, time.monotonic())
        self._watch_children(began)
        self._change_over(time.monotonic())
        self._dispatch(time.monotonic())
        for verdict in self._ledger.due(now := time.monotonic()):
            self._reporter.release(verdict, now)
        self._archive.tend(now)
        if now > self.intake.teaching_until:
            self.intake.teach_until(0)
        if self._reporter.line.verdicts >= (self._settings.source.parts or math.inf) and not self._stopping:
            self.stop()
        self._update_state()
        self._reporter.beat(now)
        return not self._stopping or len(self._ledger) > 0 or (self._archive.has_images and now < self._leave_by)

    def _handle(self, pid: int, role: Role, message: say.Message, pixels: Any, now: float) -> None:
        self._children.note_word(pid, now, ready=isinstance(message, say.Ready))
        client = self._clients.get(role)
        match message:
            case say.Hello() if client:
                self._link.send(pid, client.order)
            case say.Hello():
                self._link.send(pid, self.changeover.in_force.load if role is WORKER else self.changeover.camera_order)
            case say.Failed(cause, settings_at_fault):
                if settings_at_fault and not (
                    client.has_run if client else self._was_ready or self.changeover.resetting_camera
                ):
                    raise InputError(cause)
                self._children.end(pid, cause, now)
                if role is ACQUISITION:
                    self.changeover.camera_failed(cause)
            case _ if client:
                client.hear(pid, message)
            case say.Ready() if role is WORKER:
                self._dispatcher.add_worker(pid)
            case say.Ready(_, "") if self.changeover.calibration and not self.changeover.resetting_camera:
                self._children.end(pid, "the camera's calibration has gone", now)
            case say.Ready(rig, calibration):
                self._acquisition = _Acquisition(pid)
                if self.changeover.resetting_camera:
                    self._blind_because = ""
                self.changeover.camera_opened(rig or Rig(), calibration)
            case say.Loaded(error):
                self.changeover.worker_answered(pid, error)
            case say.Inspected(part, judgement):
                self._dispatcher.finish(pid, now)
                self._ledger.settle(part, judgement)
            case _ if self._acquisition:
                self._acquisition.heard_at, self._blind_because = now, ""
                self._follow_belt(message, pixels, now)

    def _follow_belt(self, message: say.Message, pixels: Any, now: float) -> None:
        match message:
            case say.Progress(health, announced_up_to):
                self._ledger.announced_up_to = max(announced_up_to, self._ledger.announced_up_to)
                self._reporter.follow(health)
            case say.RowsLost(cause):
                self._reporter.rows_lost(cause)
            case say.Announced(at) if not self._stopping:
                self.intake.open(at)
            case say.Scanned():
                self.intake.close(message, pixels, now)

    def _watch_children(self, now: float) -> None:
        if camera := self._acquisition:
            allowed_s = SILENCE_S if camera.heard_at else _FIRST_WORD_S
            if now - (camera.heard_at or camera.started_at) > allowed_s:
                self._children.end(camera.pid, f"it was silent for {allowed_s * 1000:.0f} ms", now)
        for pid in self._dispatcher.overdue(now - _HUNG_S):
            self._children.end(pid, "it hung on a part", now)
        for pid in self._children.stopped(now):
            if not self._dispatcher.may_still_answer(pid, now - _TICK_S):
                self._children.end(pid, "it was stopped by a signal", now)
        for loss in self._children.tend(now, replace=not self._stopping):
            self._recover(loss, now)
        if self._stopping:
            self.intake.abandon_open_parts(now, Reason.NOT_READY, "the daemon was stopped")

        all_have_run = all(client.has_run for client in self._clients.values())
        if not self._warm and all_have_run and self._dispatcher.workers == self._settings.workers:
            self._warm = True
            self._reporter.warm()
        camera = self._acquisition
        if self._warm and camera and camera.started_at == math.inf:
            self._link.send(camera.pid, say.StartSource(self.intake.announced))
            camera.started_at = now

    def _recover(self, loss: Loss, now: float) -> None:
        self.changeover.worker_answered(loss.pid, f"a worker was lost while it loaded the recipe: {loss.cause}")
        self._reporter.process_lost(loss)
        if client := self._clients.get(loss.role):
            client.lose()
        elif loss.role is ACQUISITION:
            heard_at = self._acquisition.heard_at if self._acquisition else None
            self._acquisition, self._blind_because = None, f"acquisition stopped: {loss.cause}"
            self.intake.abandon_open_parts(heard_at or now, Reason.ROWS_LOST, self._blind_because)
        elif job := self._dispatcher.remove_worker(loss.pid):
            self.intake.refuse(job.order.part, Reason.INSPECTION_FAILED, f"its worker was lost: {loss.cause}")

    def _change_over(self, now: float) -> None:
        belt_is_clear = not self._ledger.open_parts() or "sensor_stuck" in self._reporter.health.troubles
        self._runner.turn(now, self._dispatcher.pids(), belt_is_clear)
        if self.changeover.in_force.settings is not self._settings:
            self._apply(self.changeover.in_force.settings)

    def _dispatch(self, now: float) -> None:
        for pid, job in self._dispatcher.assign(now, resting=self.changeover.warming):
            if not self._link.send(pid, job.order, job.pixels):
                self._children.end(pid, "it could not be reached", now)
        for job in self._dispatcher.shed(now):
            if self._dispatcher.workers:
                self.intake.refuse(job.order.part, Reason.OVERLOAD, "no worker was free in time")
            else:
                self.intake.refuse(job.order.part, Reason.NOT_READY, "no worker was running")

    def _update_state(self) -> None:
        if self._stopping or self.changeover.resetting_camera:
            cause = "the daemon is stopping" if self._stopping else "the camera is being given new settings"
            self._reporter.set_state(State.OFFLINE, cause=cause)
        elif self._archive.full_because:
            self._reporter.set_state(State.ERROR, Fault.JOURNAL_FULL, self._archive.full_because)
        elif self._blind_because:
            self._reporter.set_state(State.ERROR, Fault.NO_ROWS, self._blind_because)
        elif fault := next((f for f in _RIG_FAULTS if f in self._reporter.health.troubles), None):
            self._reporter.set_state(State.ERROR, Fault[fault.upper()], self._reporter.health.troubles[fault])
        elif self._warm and not self._dispatcher.workers:
            self._reporter.set_state(State.ERROR, Fault.NO_WORKER, "no worker is running")
        elif self._reporter.out_of_focus:
            self._reporter.set_state(State.ERROR, Fault.OUT_OF_FOCUS, self._reporter.out_of_focus)
        elif self._acquisition and self._acquisition.heard_at:
            self._was_ready = True
            cause = "the PLC asked for it" if self.intake.offline else TRIAL if self._settings.trial else ""
            self._reporter.set_state(State.OFFLINE if cause else State.READY, cause=cause)
