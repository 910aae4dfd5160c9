"""The hub's side of the records: each verdict goes into the journal before it leaves, and its scan to the recorder."""

import contextlib
import math
import time
from collections import deque
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import structlog

from config.line import Line
from service.ipc.link import HubEnd
from service.ipc.messages import Alive, ImagesDone, KeepImages, KeepRecords, Message, Ready, RecordsLost
from service.monitors.alarms import Alarms
from service.plc.state import Alarm
from service.records.entries import part_entry, state_entry
from service.records.journal import Entry, Journal
from service.runtime.hub.child_client import ChildClient
from service.verdict import Judgement, Reason, Verdict

_BEHIND_S = 5  # that an entry may wait, and that an alarm stands after a lost image
_LOSS_TOLD_S = 3600  # that the alarm stands after records were deleted or damaged
_ALWAYS_WHOLE = Reason.INSPECTION_FAILED, Reason.TEACHING
_AFTER_A_LOSS = "Find out what did it, and look for the earlier records or a backup. The alarm stands for an hour."

log = structlog.get_logger()


@dataclass(slots=True)
class _Scan:
    shape: tuple[int, ...]
    pixels: Any  # an opaque ZeroMQ frame
    part: int
    code: int = 0
    whole: bool = False
    tried: bool = False


class Archive(ChildClient):
    """Enters each verdict in the journal, and sends its scan to the recorder. No part passes without a record.

    The recorder holds one scan at a time. The others wait here, within queue_mb.
    """

    def __init__(self, settings: Line, journal: Journal, link: HubEnd, alarms: Alarms) -> None:
        super().__init__("recorder", KeepRecords(settings.records, settings.state_dir, journal.folder))
        self._settings, self._journal, self._link, self._alarms = settings, journal, link, alarms
        self.software = version("tilegate")
        self._unjudged: dict[int, _Scan] = {}
        self._waiting: deque[_Scan] = deque()
        self._sent: _Scan | None = None
        self._bytes = self._passes = self.backlog = 0
        self._trouble, self._dropped_at = "", -math.inf
        self._failed_at, self._failure = -math.inf, ""
        self._loss, self._lost_at = "", -math.inf
        self._state_since: float | None = None
        self.full_because = ""

    @property
    def journal_folder(self) -> Path:
        return self._journal.folder

    def tell_loss(self, cause: str) -> None:
        """It is logged here too, since the alarm may already stand for another cause."""
        log.error("records_lost", cause=cause, action=_AFTER_A_LOSS, repeats=True)
        self._loss, self._lost_at = cause, time.monotonic()

    def apply(self, settings: Line) -> None:
        self._settings, self.order = settings, KeepRecords(settings.records, settings.state_dir, self._journal.folder)
        if self.pid:
            self._link.send(self.pid, self.order)

    def hear(self, pid: int, message: Message) -> None:
        super().hear(pid, message)
        if isinstance(message, Ready):  # its settings may have changed while it started
            self._link.send(pid, self.order)
        elif isinstance(message, Alive):
            self._trouble = message.trouble
        elif isinstance(message, RecordsLost):
            self.tell_loss(message.cause)
        elif isinstance(message, ImagesDone) and self._sent:
            self._bytes, self._sent = self._bytes - len(self._sent.pixels), None

    def lose(self) -> None:
        """The scan that it held is offered once more, and no more, in case it was the cause."""
        super().lose()
        scan, self._sent = self._sent, None
        if scan and scan.tried:
            self._bytes -= len(scan.pixels)
        elif scan:
            self._waiting.appendleft(replace(scan, tried=True))

    @property
    def has_images(self) -> bool:
        return bool(self._sent or self._waiting)

    def hold(self, part: int, shape: tuple[int, ...], pixels: Any, now: float) -> None:
        """Until its verdict says what is to be kept of it."""
        if self._bytes and self._bytes + len(pixels) > self._settings.queue_mb * 2**20:
            self._dropped_at, pixels = now, b""
        self._bytes += len(pixels)
        self._unjudged[part] = _Scan(shape, pixels, part)

    def note(self, entry: Entry) -> None:
        with contextlib.suppress(OSError):
            self._journal.append(entry)

    def note_state(self, state: str, fault: str = "", cause: str = "", ago_s: float = 0.0) -> None:
        began, before = time.monotonic() - ago_s, self._state_since
        self.note(state_entry(state, fault, cause, ago_s, None if before is None else max(began - before, 0)))
        self._state_since = began

    def enter(self, verdict: Verdict, now: float) -> Verdict:
        """The verdict that may leave: no part passes without a record."""
        scan = self._unjudged.pop(verdict.part, None)
        if not self.full_because:
            try:
                shape = scan.shape if scan else ()
                self._journal.append(part_entry(verdict, now, shape, self.software, self._settings.trial))
            except OSError as error:
                self._failed_at, self._failure = now, f"{self._journal.folder}: {error.strerror}"
                self.full_because = self._failure
        if self.full_because and verdict.judgement.passed:
            verdict = replace(verdict, judgement=Judgement.refused(Reason.NOT_READY, "it could not be recorded"))
        if scan and len(scan.pixels):
            scan.code, one_in = verdict.judgement.code, self._settings.records.one_pass_in
            scan.whole = bool(scan.code or (one_in and self._passes % one_in == 0))
            self._passes += not scan.code
            self._waiting.append(scan)
        return verdict

    def tend(self, now: float) -> None:
        if self.pid and self._waiting and not self._sent:
            scan = self._waiting[0]
            # A thumbnail takes a small share of a scan's time, so scans go first when the recorder is behind.
            behind = len(self._waiting) > 2 and 2 * self._bytes > self._settings.queue_mb * 2**20
            if behind and scan.whole and scan.code not in _ALWAYS_WHOLE:
                scan.whole, self._dropped_at = False, now
            if self._link.send(self.pid, KeepImages(scan.part, scan.shape, scan.whole), scan.pixels):
                self._sent = self._waiting.popleft()

        self._mend_run_folder()
        self.backlog, waited_s = self._journal.backlog(now)
        action = "Free space on the disk of state_dir, or check that disk. The line stops if the journal fills."
        if now - self._lost_at < _LOSS_TOLD_S:
            cause = "; ".join(dict.fromkeys(filter(None, [self._loss, self._trouble])))
            action = _AFTER_A_LOSS
        elif self._trouble:
            cause = self._trouble
        elif waited_s > _BEHIND_S:
            cause = "verdicts are waiting to be stored"
        elif now - self._dropped_at < _BEHIND_S:
            cause = "images come faster than they can be stored, and some are not"
        else:
            cause = ""
        self._alarms.set(Alarm.RECORDS_AT_RISK, cause, cause=cause, action=action)
        if now - self._failed_at < _BEHIND_S:
            self.full_because = self._failure
        elif self.backlog >= self._settings.records.journal_parts:
            self.full_because = f"{self.backlog} verdicts wait in the journal: {cause or 'the recorder is behind'}"
        else:
            self.full_because = ""

    def _mend_run_folder(self) -> None:
        """It holds the socket by which new children reach the hub, too."""
        if not self._link.is_bound():
            self.tell_loss(f"the journal's folder {self._journal.folder} was deleted, with any verdicts that waited")
            with contextlib.suppress(OSError):
                self._journal.make_folder_again()
                self._link.bind()
