"""Whatever depends on earlier parts. It is fed verdicts in belt order, and raises alarms."""

import structlog

from config.plc import Plc
from service.monitors.alarms import Alarms
from service.monitors.focus import FocusWatch
from service.monitors.notice import Notice
from service.monitors.shade import ShadeWatch
from service.monitors.streaks import StreakWatch
from service.plc.state import Alarm
from service.verdict import Reason, RecipeRef, Verdict

log = structlog.get_logger()


class Monitors:
    """Watches the run of verdicts for rejects in a row, drift of shade, streaks and a loss of focus."""

    def __init__(self, alarms: Alarms) -> None:
        self._alarms, self._shade, self._streaks = alarms, ShadeWatch(), StreakWatch()
        self._in_force: RecipeRef | None = None
        self._rejects = self._most_rejects = 0
        self.focus = FocusWatch()

    def apply(self, plc: Plc) -> None:
        self._most_rejects = plc.rejects_in_a_row

    def recipe_in_force(self, recipe: RecipeRef) -> None:
        if self._in_force and (recipe.number, recipe.name) != (self._in_force.number, self._in_force.name):
            self._forget_focus()  # an edit keeps it, or reloading would let blurred parts pass again
        if recipe != self._in_force:
            self._in_force, self._shade = recipe, ShadeWatch()
            self._alarms.set(Alarm.SHADE_DRIFT, False)

    def _forget_focus(self) -> None:
        self.focus = FocusWatch()
        self._alarms.set(Alarm.FOCUS_DRIFT, False)

    def see_focus(self, verdict: Verdict) -> None:
        """Before the verdict leaves, since it may decide whether that is a pass."""
        if not verdict.judgement.inspected or verdict.recipe != self._in_force:
            return
        if not (focus := verdict.judgement.focus):
            return self._forget_focus()
        self.focus.see(focus)
        action = "Clean the window and the lens, and set the focus with tilegate camera check."
        fields = {"id": verdict.part, "blur_px": focus.blur_px, "cause": self.focus.drifting, "action": action}
        self._alarms.set(Alarm.FOCUS_DRIFT, self.focus.drifting, **fields)

    def see(self, verdict: Verdict) -> None:
        judgement = verdict.judgement
        self._rejects = 0 if judgement.code in (0, Reason.TEACHING) else self._rejects + 1
        action = "Check that the recipe is that of the product on the belt, and the reasons of these parts."
        run = {"id": verdict.part, "count": self._rejects, "action": action}
        cause = f"the last {self._rejects} parts were all rejected"
        self._alarms.set(Alarm.REJECTS_IN_A_ROW, self._rejects >= self._most_rejects, cause=cause, **run)
        if judgement.inspected:
            self._tell(verdict.part, self._streaks.see(judgement.streaks))
            trend = next((result.trend for result in judgement.checks.values() if result.trend), None)
            if trend and verdict.recipe == self._in_force:
                for notice in self._shade.see(verdict.part, trend):
                    self._tell(verdict.part, notice)

    def _tell(self, part: int, notice: Notice | None) -> None:
        if notice and (alarm := Alarm.__members__.get(notice.event.removesuffix("_cleared").upper())):
            self._alarms.set(alarm, notice.warning, id=part, **notice.fields)
        elif notice:
            log.warning(notice.event, id=part, **notice.fields)
