"""The daemon's log: JSON lines, or aligned and coloured on a terminal. A thread writes it, so the loop never waits."""

import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import structlog
from structlog.typing import EventDict

_MOST_WAITING = 10_000
_REPEAT_S = 60
_MOST_FAULTS = 1000
_FLUSH_S = 1
_PRIORITIES = {"error": 3, "warning": 4, "info": 6}


class Repeats:
    """An event logged with repeats=True appears once, and then at most once a minute with its `count` since."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Any, ...], tuple[float, int]] = {}

    def __call__(self, _: Any, __: str, event: EventDict) -> EventDict:
        if not event.pop("repeats", False):
            return event
        key, now = (event["event"], event.get("role"), event.get("cause")), time.monotonic()
        logged_at, count = self._seen.get(key, (-_REPEAT_S, 0))
        if now - logged_at < _REPEAT_S:
            self._seen[key] = logged_at, count + 1
            raise structlog.DropEvent
        if len(self._seen) > _MOST_FAULTS:
            self._seen.clear()
        self._seen[key] = now, 0
        return {**event, "count": count + 1}


class _Writer:
    """The last of structlog's processors. When the reader is too slow, it drops events, and then says how many."""

    def __init__(self, render: Any) -> None:
        self._render, self._dropped = render, 0
        self._events: queue.Queue[EventDict | None] = queue.Queue()
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def __call__(self, _: Any, __: str, event: EventDict) -> EventDict:
        if self._events.qsize() >= _MOST_WAITING:
            self._dropped += 1
        else:
            self._events.put({**event, "events_dropped": self._dropped} if self._dropped else event)
            self._dropped = 0
        raise structlog.DropEvent

    def close(self) -> None:
        self._events.put(None)
        self._thread.join(_FLUSH_S)

    def _write(self) -> None:
        while (event := self._events.get()) is not None:
            line = (self._render(None, "", event) + "\n").encode(errors="replace")
            with contextlib.suppress(OSError):  # not through sys.stdout, whose lock a blocked write would hold at exit
                while line:
                    line = line[os.write(1, line) :]


def _for_people() -> Any:
    console = structlog.dev.ConsoleRenderer(pad_event_to=18, sort_keys=False)
    return lambda _, __, event: console(None, "", {k: v for k, v in event.items() if k not in ("checks", "defects")})


def _as_json() -> Any:
    """The journal takes a line's priority from a prefix, and removes it."""
    render, stdout = structlog.processors.JSONRenderer(), os.fstat(1)
    if os.environ.get("JOURNAL_STREAM") != f"{stdout.st_dev}:{stdout.st_ino}":
        return render
    return lambda _, __, event: f"<{_PRIORITIES[event['level']]}>{render(None, '', event)!s}"


@contextlib.contextmanager
def logging_to_stdout() -> Iterator[None]:
    writer = _Writer(_for_people() if sys.stdout.isatty() else _as_json())
    stamp = structlog.processors.TimeStamper("iso", utc=True)
    structlog.configure([Repeats(), structlog.processors.add_log_level, stamp, writer])
    try:
        yield
    finally:
        writer.close()
