"""Which worker gets which scan, and which scans are given up. No sockets and no clock."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from service.ipc.messages import Inspect

_SAFETY = 1.5  # times the usual job, as the least time in which one is still started from the queue
_SLACK_S = 0.03


@dataclass(frozen=True, slots=True)
class Job:
    """A scan that waits for a worker, or is with one."""

    order: Inspect
    pixels: Any  # an opaque ZeroMQ frame
    due_at: float


class Dispatcher:
    """Gives each scan to a free worker, and sheds those that could no longer be judged in time.

    A worker holds one job, so its death costs one part. Workers are known by their process ids.
    """

    def __init__(self, queue_bytes: int) -> None:
        self._room = queue_bytes
        self._waiting: deque[Job] = deque()
        self._idle: list[int] = []
        self._busy: dict[int, tuple[Job, float]] = {}
        self._usual_s = 0.0

    @property
    def workers(self) -> int:
        return len(self._idle) + len(self._busy)

    def pids(self) -> list[int]:
        return [*self._idle, *self._busy]

    def add_worker(self, worker: int) -> None:
        self._idle.append(worker)

    def remove_worker(self, worker: int) -> Job | None:
        """The job that it held."""
        if worker in self._idle:
            self._idle.remove(worker)
        return self._busy.pop(worker)[0] if worker in self._busy else None

    def submit(self, job: Job) -> bool:
        """False if it would have to wait, and there is no room for that."""
        if len(job.pixels) > self._room and len(self._idle) <= len(self._waiting):
            return False
        self._room -= len(job.pixels)
        self._waiting.append(job)
        return True

    def assign(self, now: float, resting: int | None = None) -> list[tuple[int, Job]]:
        """Each job that can start now, with its worker. `resting` is a worker that is to get none."""
        assigned = []
        while self._waiting and (worker := next((pid for pid in self._idle if pid != resting), 0)):
            self._idle.remove(worker)
            job = self._next()
            if now < job.due_at:
                self._busy[worker] = job, now
                assigned.append((worker, job))
            else:  # the ledger calls it late
                self._idle.append(worker)
        return assigned

    def shed(self, now: float) -> list[Job]:
        """Waiting jobs that can no longer be done in time. Starting them would make every part late."""
        hopeless = []
        while self._waiting and (
            not self.workers or now + _SAFETY * self._usual_s + _SLACK_S > self._waiting[0].due_at
        ):
            hopeless.append(self._next())
        return hopeless

    def finish(self, worker: int, now: float) -> None:
        _, started_at = self._busy.pop(worker)
        self._usual_s += (now - started_at - self._usual_s) / 4
        self._idle.append(worker)

    def may_still_answer(self, worker: int, now: float) -> bool:
        return worker in self._busy and now < self._busy[worker][0].due_at

    def overdue(self, before: float) -> list[int]:
        """The workers that still hold a job that was due before then."""
        return [worker for worker, (job, _) in self._busy.items() if job.due_at < before]

    def _next(self) -> Job:
        self._room += len(self._waiting[0].pixels)
        return self._waiting.popleft()
