"""Starts the child processes from one table of roles, and replaces any that dies."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import structlog

from service.runtime.process_setup import ONE_THREAD

_STEADY_S = 5  # a child that was ready for this long is replaced at once
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 2.0
_EXIT_S = 1.0
_STOPPED_S = 0.5  # for which a child may be stopped by a signal

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Role:
    """A kind of child process."""

    name: str
    module: str
    start_s: float  # the time that it has to become ready
    silence_s: float = math.inf  # after which it has hung, once it is ready


ACQUISITION = Role("acquisition", "service.runtime.processes.acquisition", 60)
WORKER = Role("worker", "service.runtime.processes.worker", 300)
RECORDER = Role("recorder", "service.runtime.processes.recorder", 60, 30)
WEB = Role("web", "service.web.process", 60, 30)


def protocol_role(name: str) -> Role:
    return Role(name, "service.runtime.processes.protocol", 60, 10)


@dataclass(slots=True)
class _Slot:
    role: Role
    process: subprocess.Popen[bytes] | None = None
    start_at: float = -math.inf
    ready_at: float = math.inf
    heard_at: float = math.inf
    stopped_at: float = math.inf
    failures: int = 0  # in a row, without a steady run between
    retiring: bool = False  # it was asked to leave, so its exit is no failure


@dataclass(frozen=True, slots=True)
class Loss:
    """A child that has ended, or has been given up."""

    role: Role
    pid: int
    cause: str
    retired: bool


def _is_stopped(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError):
        return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
    return False


class Supervisor:
    """Keeps one process running for each role. One that fails again and again is replaced ever more slowly."""

    def __init__(self, roles: list[Role], endpoint: str) -> None:
        self._slots, self._endpoint = [_Slot(role) for role in roles], endpoint
        self._killed: list[subprocess.Popen[bytes]] = []
        self._losses: list[Loss] = []

    def role_of(self, pid: int) -> Role | None:
        """None once the child has been given up, whatever it may still say."""
        slot = self._slot(pid)
        return slot.role if slot else None

    def note_word(self, pid: int, now: float, ready: bool) -> None:
        if slot := self._slot(pid):
            slot.ready_at = now if ready else slot.ready_at
            slot.heard_at = max(now, slot.ready_at)

    def stopped(self, now: float) -> list[int]:
        """Those that a signal has held for too long."""
        for slot in self._slots:
            slot.stopped_at = min(slot.stopped_at, now) if slot.process and _is_stopped(slot.process.pid) else math.inf
        return [slot.process.pid for slot in self._slots if slot.process and now - slot.stopped_at > _STOPPED_S]

    def end(self, pid: int, cause: str, now: float) -> None:
        """Give a child up. `tend` reports the loss."""
        if (slot := self._slot(pid)) and slot.process:
            slot.process.kill()
            self._killed.append(slot.process)
            self._losses.append(Loss(slot.role, pid, cause, slot.retiring))
            slot.failures = 0 if slot.retiring or now - slot.ready_at > _STEADY_S else slot.failures + 1
            slot.start_at = now + min(_FIRST_WAIT_S * (2 ** min(slot.failures, 10) - 1), _LONGEST_WAIT_S)
            slot.process, slot.ready_at, slot.heard_at, slot.retiring = None, math.inf, math.inf, False

    def retire(self, role: Role) -> None:
        """Ask a child to leave, so that it lets go of what it holds. It is replaced as any other."""
        for slot in self._slots:
            if slot.role is role and slot.process:
                slot.process.terminate()
                slot.retiring = True

    def tend(self, now: float, replace: bool) -> list[Loss]:
        self._killed = [process for process in self._killed if process.poll() is None]
        for slot in self._slots:
            if slot.process and (code := slot.process.poll()) is not None:
                cause = f"it was killed: {signal.strsignal(-code)}" if code < 0 else f"it exited with code {code}"
                self.end(slot.process.pid, cause, now)
            elif slot.process and slot.ready_at == math.inf and now - slot.start_at > slot.role.start_s:
                self.end(slot.process.pid, f"it was not ready after {slot.role.start_s} s", now)
            elif slot.process and now - slot.heard_at > slot.role.silence_s:
                self.end(slot.process.pid, f"it was silent for {slot.role.silence_s} s", now)
            elif replace and not slot.process and now >= slot.start_at:
                self._start(slot, now)
        losses, self._losses = self._losses, []
        return losses

    def stop(self) -> None:
        running = [slot.process for slot in self._slots if slot.process]
        for process in running:
            process.terminate()
        give_up_at = time.monotonic() + _EXIT_S
        for process in running + self._killed:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(give_up_at - time.monotonic(), 0))
            process.kill()
            process.wait()

    def _slot(self, pid: int) -> _Slot | None:
        return next((slot for slot in self._slots if slot.process and slot.process.pid == pid), None)

    def _start(self, slot: _Slot, now: float) -> None:
        # Its own group keeps Ctrl-C for the hub. Its output goes to stderr, so that stdout is the log alone.
        command = [
            sys.executable,
            "-P",
            "-m",
            "service.runtime.processes.child",
            slot.role.module,
            self._endpoint,
            str(os.getpid()),
        ]
        try:
            slot.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=2, env=os.environ | ONE_THREAD, process_group=0
            )
        except OSError as error:
            slot.start_at = now + _LONGEST_WAIT_S
            log.error("process_not_started", role=slot.role.name, cause=error.strerror, repeats=True)
            return
        slot.start_at = now
        log.info("process_started", role=slot.role.name, pid=slot.process.pid)
