"""Everything that leaves the hub for the outside: to the PLC, the log and systemd."""

import math

import structlog

from acquisition.health import Health
from service.plc.state import Fault, LineState, State
from service.plc.tcp import TcpAdapter
from service.runtime.shade_watch import ShadeWatch
from service.runtime.streak_watch import StreakWatch
from service.runtime.systemd import Notifier
from service.verdict import Verdict

HEARTBEAT_S = 0.25

_ACTIONS = {
    (State.STARTING, Fault.NONE): "Hold the belt. The first start compiles, which takes some seconds.",
    (State.READY, Fault.NONE): "None. Parts are being inspected.",
    (State.OFFLINE, Fault.NONE): "Stop the belt, or divert its parts. The daemon is stopping.",
    (State.ERROR, Fault.NO_ROWS): "Parts pass unseen: stop the belt. Check the camera's power and cable. It retries.",
    (State.ERROR, Fault.NO_WORKER): "Parts are not inspected: divert them. If it lasts, look at process_lost events.",
    (State.ERROR, Fault.SENSOR_STUCK): "Parts get no right verdict: stop the belt. Clear or clean the sensor.",
    (State.ERROR, Fault.LAMP_FAILED): "Parts are not inspected: stop the belt. Check the lamp and the lens.",
}

log = structlog.get_logger()


class Reporter:
    def __init__(self, line: LineState, adapters: list[TcpAdapter]) -> None:
        self.line, self._adapters = line, adapters
        self._systemd, self._shade, self._streaks = Notifier(), ShadeWatch(), StreakWatch()
        self.health = Health()
        self.next_beat_at = -math.inf
        self._announce("")

    def warm(self) -> None:
        self._systemd.send("READY=1")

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
        details = {"fault": fault.name.lower(), "cause": cause} if fault else {}
        (log.error if fault else log.info)("state", state=state.name.lower(), **details, action=_ACTIONS[state, fault])
        self._systemd.send(f"STATUS={state.name.lower()}", *(["STOPPING=1"] if state is State.OFFLINE else []))
        self.next_beat_at = -math.inf

    def beat(self, now: float) -> None:
        """Called by the loop that releases verdicts, so that it stops when they would."""
        if now >= self.next_beat_at:
            self.next_beat_at = now + HEARTBEAT_S
            for adapter in self._adapters:
                adapter.beat(now)
            self._systemd.send("WATCHDOG=1")

    def release(self, verdict: Verdict, now: float) -> None:
        for adapter in self._adapters:
            adapter.publish(verdict, now)
        line, judgement = self.line, verdict.judgement
        line.last_part = verdict.part
        if judgement.passed:
            line.passed += 1
        elif judgement.score is None:
            line.not_inspected += 1
        else:
            line.rejected += 1
        fields = judgement.fields()
        (log.warning if judgement.score is None else log.info)(
            "part",
            id=verdict.part,
            **fields,
            scores={name: check["score"] for name, check in fields["checks"].items()},
            recipe=verdict.recipe.number,
            recipe_version=verdict.recipe.version,
            age_ms=round((now - verdict.last_row_at) * 1000, 1),
        )
        if judgement.score is not None:
            shade = judgement.checks.get("shade")
            notices = self._shade.see(verdict.part, shade.trend) if shade and shade.trend else []
            for notice in filter(None, [*notices, self._streaks.see(judgement.streaks)]):
                (log.warning if notice.warning else log.info)(notice.event, id=verdict.part, **notice.fields)
