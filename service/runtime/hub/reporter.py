"""Everything that leaves the hub for the outside: to the PLC, the records, the log and systemd."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import replace

import structlog

from acquisition.health import Health
from config.line import Line
from config.rig import Rig
from service.ipc.status import Ages, LineStatus, Recent
from service.monitors.alarms import Alarms
from service.monitors.monitors import Monitors
from service.monitors.tally import Tally
from service.plc.listening import Adapter
from service.plc.state import Alarm, Fault, LineState, State
from service.records.entries import change_entry
from service.runtime.hub.archive import Archive
from service.runtime.supervisor import Loss
from service.runtime.systemd import Notifier
from service.verdict import Judgement, Reason, RecipeRef, Verdict

HEARTBEAT_S = 0.25
_HELD_UP_S = 1  # without a heartbeat, which is when a PLC gives the line up
TRIAL = "this is a trial"

_ACTIONS = {
    (State.STARTING, Fault.NONE): "Hold the belt. The first start compiles, which takes some seconds.",
    (State.READY, Fault.NONE): "None. Parts are being inspected.",
    (State.OFFLINE, Fault.NONE): "Do not rely on verdicts now. Stop the belt, divert its parts, or inspect by hand.",
    (State.ERROR, Fault.NO_ROWS): "Parts pass unseen: stop the belt. Check the camera's power and cable. It retries.",
    (State.ERROR, Fault.NO_WORKER): "Parts are not inspected: divert them. If it lasts, look at process_lost events.",
    (State.ERROR, Fault.SENSOR_STUCK): "Parts get no right verdict: stop the belt. Clear or clean the sensor.",
    (State.ERROR, Fault.LAMP_FAILED): "Parts are not inspected: stop the belt. Check the lamp and the lens.",
    (State.ERROR, Fault.JOURNAL_FULL): "No part can pass: stop the belt. Free space on the disk, and do not reboot.",
    (State.ERROR, Fault.CAMERA_FROZEN): "Parts are not seen: stop the belt. Switch the camera off and on again.",
    (State.ERROR, Fault.OUT_OF_FOCUS): "No part can pass. Clean and focus the lens, then send five parts through.",
}

log = structlog.get_logger()


class Reporter:
    """Sends out each verdict, heartbeat and change of state. A verdict is in the journal before any PLC has it."""

    def __init__(self, line: LineState, adapters: list[Adapter], alarms: Alarms, archive: Archive) -> None:
        self.line, self._adapters, self.archive, self._alarms = line, adapters, archive, alarms
        self._systemd, self._monitors, self._tally = Notifier(), Monitors(alarms), Tally()
        self._started_at = time.monotonic()
        self._recipe = RecipeRef(line.recipe, "")
        self._cause, self._warm = "", False
        self.health = Health()
        self._beat_at, self.next_beat_at = math.inf, -math.inf
        self._announce()

    def add_adapter(self, adapter: Adapter) -> None:
        self._adapters.append(adapter)

    def apply(self, settings: Line) -> None:
        self.line.trial, self.line.pass_lifetime_s = settings.trial, settings.pass_lifetime_s
        self._monitors.apply(settings.plc)

    def warm(self) -> None:
        self._warm = True
        self._systemd.send("READY=1")

    @contextlib.contextmanager
    def reloading(self) -> Iterator[None]:
        if was_warm := self._warm:
            self._systemd.send("RELOADING=1")
        yield
        if was_warm:
            self._systemd.send("READY=1")

    def stopping(self) -> None:
        self._systemd.send("STOPPING=1")

    def recipe_in_force(self, recipe: RecipeRef, by: str) -> None:
        fields = {"recipe": recipe.number, "name": recipe.name, "recipe_version": recipe.version, "by": by}
        log.info("recipe_loaded", **fields, blind=list(recipe.blind))
        if recipe != self._recipe:
            self.archive.note(change_entry(recipe.number, recipe.version, "in force", by))
        if recipe.name != self._recipe.name:
            self._tally.forget_recent()
        self._monitors.recipe_in_force(recipe)
        self._recipe, self.line.recipe, self.next_beat_at = recipe, recipe.number, -math.inf

    def follow(self, health: Health) -> None:
        self.health, cause = health, health.troubles.get("lamp_drift")
        action = "It is being corrected. Clean the lamp and the white strip, or change the lamp and calibrate."
        self._alarms.set(Alarm.LAMP_DRIFT, cause, cause=cause, action=action)

    def rows_lost(self, cause: str) -> None:
        action = "Check the source and its link."
        log.warning("rows_lost", cause=cause, **self.health.counters, action=action, repeats=True)

    def process_lost(self, loss: Loss) -> None:
        if loss.retired:
            return
        action = "It is being replaced."
        self._tally.count_loss(loss.role.name)
        log.error("process_lost", role=loss.role.name, pid=loss.pid, cause=loss.cause, action=action, repeats=True)

    def set_state(self, state: State, fault: Fault = Fault.NONE, cause: str = "") -> None:
        if (state, fault) != (self.line.state, self.line.fault) or (not fault and cause != self._cause):
            self.line.state, self.line.fault, self._cause = state, fault, cause
            self._announce()

    def _announce(self) -> None:
        state, fault, cause = self.line.state, self.line.fault, self._cause
        details = {"fault": fault.name.lower(), "cause": cause} if fault else {"cause": cause} if cause else {}
        (log.error if fault else log.info)("state", state=state.name.lower(), **details, action=_ACTIONS[state, fault])
        self._record_state()
        self.next_beat_at = -math.inf

    def _record_state(self) -> None:
        state, fault = "ready" if self._cause == TRIAL else self.line.state.name.lower(), self.line.fault
        self.archive.note_state(state, fault.name.lower() if fault else "", self._cause)

    def beat(self, now: float) -> None:
        """Called by the loop that releases verdicts, so that it stops when they would."""
        if now >= self.next_beat_at:
            if now - self._beat_at > _HELD_UP_S:
                self._held_up(now - self._beat_at)
            line, self._beat_at, self.next_beat_at = self.line, now, now + HEARTBEAT_S
            line.beats += 1
            for adapter in self._adapters:
                adapter.beat(now)
            state = ": ".join(filter(None, [line.state.name.lower(), self._cause]))
            counts = f"{line.passed} passed, {line.rejected} rejected, {line.not_inspected} not inspected"
            status = "; ".join([state, *self._alarms.standing, f"recipe {line.recipe} ({self._recipe.name})", counts])
            self._systemd.send("WATCHDOG=1")
            self._systemd.send(f"STATUS={' '.join(status.split())}")  # a line break would begin another message

    def _held_up(self, seconds: float) -> None:
        cause, action = f"the hub did not run for {seconds:.1f} s", "Look for what paused or starved this machine."
        log.error("held_up", cause=cause, action=action)
        self.archive.note_state("stopped", cause=cause, ago_s=seconds)
        self._record_state()

    @property
    def out_of_focus(self) -> str:
        """The cause, while no part may pass."""
        return self._monitors.focus.lost

    def release(self, verdict: Verdict, now: float) -> None:
        self._monitors.see_focus(verdict)
        if self.out_of_focus and verdict.judgement.passed:
            verdict = replace(verdict, judgement=Judgement.refused(Reason.NOT_READY, self.out_of_focus))
        verdict = self.archive.enter(verdict, now)
        line, judgement = self.line, verdict.judgement
        line.last_part = verdict.part
        if judgement.passed:
            line.passed += 1
        elif judgement.inspected:
            line.rejected += 1
        else:
            line.not_inspected += 1
        for adapter in self._adapters:
            adapter.publish(verdict, now)
        (log.info if judgement.inspected else log.warning)("part", **verdict.fields(now))
        self._tally.count(verdict, now)
        self._monitors.see(verdict)

    def status(self, now: float, lot: str, teaching: bool, rig: Rig, reload_trouble: str) -> LineStatus:
        line, tally, recent = self.line, self._tally, self._tally.recent
        return LineStatus(
            state=line.state.name.lower(),
            fault=line.fault.name.lower() if line.fault else None,
            cause=self._cause,
            action=_ACTIONS[line.state, line.fault],
            trial=line.trial,
            alarms=self._alarms.standing,
            recipe=self._recipe.number,
            recipe_name=self._recipe.name,
            recipe_version=self._recipe.version,
            blind=list(self._recipe.blind),
            passed=line.passed,
            rejected=line.rejected,
            not_inspected=line.not_inspected,
            last_id=line.last_part,
            parts_per_minute=round(tally.parts_per_minute(now), 1),
            yield_=None if recent.share is None else round(recent.share, 4),
            recent=Recent(recent.inspected, recent.not_inspected),
            last_part_s_ago=tally.last_part_s_ago(now),
            reasons=tally.reasons,
            ages=Ages(tally.ages, tally.age_sum_s),
            processes_lost=dict(tally.losses),
            unstored=self.archive.backlog,
            camera=self.health.counters,
            uptime_s=round(now - self._started_at),
            version=self.archive.software,
            lot=lot,
            teaching=teaching,
            rig=rig,
            reload_trouble=reload_trouble,
        )
