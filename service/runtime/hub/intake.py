"""Follows the belt: each part gets its id, its recipe and its lot as it arrives, and its job when its scan has come."""

from typing import Any

import structlog

from config.plc import Plc
from service.ipc import messages as say
from service.plc.tracking import Match, Tracker
from service.runtime.hub.archive import Archive
from service.runtime.hub.changeover import Changeover
from service.runtime.hub.dispatch import Dispatcher, Job
from service.runtime.hub.ledger import NO_MATCH, Ledger
from service.runtime.lot import Lot
from service.runtime.state_dir import PartIds
from service.verdict import Judgement, Reason

log = structlog.get_logger()


class Intake:
    """Enters each part in the ledger as it comes, bound to the recipe and the lot that are in force at that instant."""

    def __init__(
        self, ids: PartIds, lot: Lot, changeover: Changeover, ledger: Ledger, dispatcher: Dispatcher, archive: Archive
    ) -> None:
        self._ids, self._changeover, self._ledger, self._dispatcher, self._archive = (
            ids,
            changeover,
            ledger,
            dispatcher,
            archive,
        )
        self._bound: dict[int, say.LoadRecipe] = {}  # the recipe of each part that is under the camera
        self._window_ms: tuple[int, int] | None = None
        self._tracker: Tracker | None = None
        self.lot, self.offline, self.announced = lot, False, 0
        self.teaching_until = 0.0

    def teach_until(self, until: float) -> None:
        """Whoever teaches renews this, so that the line inspects again by itself if they go."""
        if until and not self.teaching_until:
            log.warning("teaching", action="Put only good parts on the belt. They are not inspected: send them round.")
        elif self.teaching_until and not until:
            log.info("teaching_cleared", action="None.")
        self.teaching_until = until

    def set_offline(self, offline: bool) -> None:
        self.offline = offline

    def offer_number(self, number: int, now: float) -> None:
        if self._tracker:
            self._tracker.offer(number, now)

    def apply(self, plc: Plc) -> None:
        if (window := plc.number_window_ms) != self._window_ms:
            self._window_ms, self._tracker = window, Tracker((window[0] / 1000, window[1] / 1000)) if window else None

    def open(self, at: float) -> None:
        part, changeover = self._ids.take(), self._changeover
        match = self._tracker.arrive(part, at) if self._tracker else Match(0)
        self.announced += 1
        self._ledger.open(part, changeover.in_force.ref, match.number, self.lot.label, changeover.calibration)
        self._bound[part] = changeover.in_force.load
        if match.number:
            self._ledger.hold(part, match.open_until)
        if self.offline or changeover.resetting_camera:
            self.refuse(part, Reason.NOT_READY, "the line was offline")
        elif self.teaching_until:
            self.refuse(part, Reason.TEACHING, "a new product was being taught")
        elif self._tracker and not match.number:
            self._ledger.settle(part, NO_MATCH)
        for earlier in match.doubtful:
            self._ledger.withdraw_number(earlier)

    def close(self, scanned: say.Scanned, pixels: Any, now: float) -> None:
        if not (part := next(iter(self._ledger.open_parts()), None)):
            return
        due_at = self._ledger.close(part, scanned.last_row_at)
        order = say.Inspect(part, self._bound.pop(part), scanned.shape)
        if scanned.refusal:
            return self._ledger.settle(part, scanned.refusal)
        self._archive.hold(part, scanned.shape, pixels, now)
        if not self._ledger.is_settled(part) and not self._dispatcher.submit(Job(order, pixels, due_at)):
            self.refuse(part, Reason.OVERLOAD, "the queue of scans is full")

    def abandon_open_parts(self, last_row_at: float, reason: Reason, detail: str) -> None:
        for part in self._ledger.open_parts():
            self._ledger.close(part, last_row_at)
            del self._bound[part]
            self.refuse(part, reason, detail)

    def refuse(self, part: int, reason: Reason, detail: str) -> None:
        self._ledger.settle(part, Judgement.refused(reason, detail))
