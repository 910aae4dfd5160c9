"""Everything that leaves the hub for the outside: to the PLC, the log and systemd."""

import math
from collections.abc import Iterator

import structlog

from acquisition.health import Health
from service.plc.listening import Adapter
from service.plc.state import Alarm, Fault, LineState, State
from service.runtime.shade_watch import Notice, ShadeWatch
from service.runtime.streak_watch import StreakWatch
from service.runtime.systemd import Notifier
from service.verdict import RecipeRef, Verdict

HEARTBEAT_S = 0.25

_ACTIONS = {
    (State.STARTING, Fault.NONE): "Hold the belt. The first start compiles, which takes some seconds.",
    (State.READY, Fault.NONE): "None. Parts are being inspected.",
    (State.OFFLINE, Fault.NONE): "Do not rely on verdicts now. Stop the belt, divert its parts, or inspect by hand.",
    (State.ERROR, Fault.NO_ROWS): "Parts pass unseen: stop the belt. Check the camera's power and cable. It retries.",
    (State.ERROR, Fault.NO_WORKER): "Parts are not inspected: divert them. If it lasts, look at process_lost events.",
    (State.ERROR, Fault.SENSOR_STUCK): "Parts get no right verdict: stop the belt. Clear or clean the sensor.",
    (State.ERROR, Fault.LAMP_FAILED): "Parts are not inspected: stop the belt. Check the lamp and the lens.",
}

log = structlog.get_logger()


class Reporter:
    def __init__(self, line: LineState, adapters: list[Adapter], rejects_in_a_row: int) -> None:
        self.line, self.adapters = line, adapters
        self._most_rejects, self._rejects = rejects_in_a_row, 0
        self._in_force: RecipeRef | None = None
        self._systemd, self._shade, self._streaks = Notifier(), ShadeWatch(), StreakWatch()
        self.health = Health()
        self.next_beat_at = -math.inf
        self._announce("")

    def warm(self) -> None:
        self._systemd.send("READY=1")

    def stopping(self) -> None:
        self._systemd.send("STOPPING=1")

    def recipe_in_force(self, recipe: RecipeRef, name: str) -> None:
        log.info("recipe_loaded", recipe=recipe.number, name=name, recipe_version=recipe.version)
        self.line.recipe, self._in_force, self._shade, self.next_beat_at = (
            recipe.number,
            recipe,
            ShadeWatch(),
            -math.inf,
        )

    def follow(self, health: Health) -> None:
        was, now = ("lamp_drift" in each.troubles for each in (self.health, health))
        if now and not was:
            action = "It is being corrected. Clean the lamp and the white strip, or change the lamp and calibrate."
            log.warning("lamp_drift", cause=health.troubles["lamp_drift"], action=action)
        elif was and not now:
            log.info("lamp_drift_cleared")
        self.health = health

    def rows_lost(self, cause: str) -> None:
        log.warning(
            "rows_lost", cause=cause, **self.health.counters, action="Check the source and its link.", repeats=True
        )

    def set_state(self, state: State, fault: Fault = Fault.NONE, cause: str = "") -> None:
        if (state, fault) != (self.line.state, self.line.fault):
            self.line.state, self.line.fault = state, fault
            self._announce(cause)

    def _announce(self, cause: str) -> None:
        state, fault = self.line.state, self.line.fault
        details = {"fault": fault.name.lower(), "cause": cause} if fault else {"cause": cause} if cause else {}
        (log.error if fault else log.info)("state", state=state.name.lower(), **details, action=_ACTIONS[state, fault])
        self._systemd.send(f"STATUS={state.name.lower()}")
        self.next_beat_at = -math.inf

    def beat(self, now: float) -> None:
        """Called by the loop that releases verdicts, so that it stops when they would."""
        if now >= self.next_beat_at:
            self.next_beat_at = now + HEARTBEAT_S
            raised = {
                Alarm.REJECTS_IN_A_ROW: self._rejects >= self._most_rejects,
                Alarm.SHADE_DRIFT: self._shade.drift.warned,
                Alarm.LAMP_DRIFT: "lamp_drift" in self.health.troubles,
                Alarm.STREAK: self._streaks.warned,
            }
            self.line.alarms = sum(alarm.value for alarm, on in raised.items() if on)
            self.line.beats += 1
            for adapter in self.adapters:
                adapter.beat(now)
            self._systemd.send("WATCHDOG=1")

    def release(self, verdict: Verdict, now: float) -> None:
        line, judgement = self.line, verdict.judgement
        line.last_part = verdict.part
        if judgement.passed:
            line.passed += 1
        elif judgement.score is None:
            line.not_inspected += 1
        else:
            line.rejected += 1
        for adapter in self.adapters:
            adapter.publish(verdict, now)
        (log.warning if judgement.score is None else log.info)("part", **verdict.fields(now))
        for notice in filter(None, self._notices(verdict)):
            (log.warning if notice.warning else log.info)(notice.event, id=verdict.part, **notice.fields)

    def _notices(self, verdict: Verdict) -> Iterator[Notice | None]:
        judgement, before = verdict.judgement, self._rejects
        self._rejects = 0 if judgement.passed else before + 1
        if self._rejects == self._most_rejects:
            action = "Check that the recipe is that of the product on the belt, and the reasons of these parts."
            yield Notice("rejects_in_a_row", True, {"count": self._rejects, "action": action})
        elif before >= self._most_rejects > self._rejects:
            yield Notice("rejects_in_a_row_cleared", False, {})
        if judgement.score is not None:
            yield self._streaks.see(judgement.streaks)
            if (shade := judgement.checks.get("shade")) and shade.trend and verdict.recipe == self._in_force:
                yield from self._shade.see(verdict.part, shade.trend)
