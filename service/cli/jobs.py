"""Work spread over forked processes, which share the recipe that is loaded. Threads would queue for the GIL."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from multiprocessing.connection import Connection
from typing import Any

from config.errors import InputError
from service.runtime.child import die_with


def in_jobs[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """In the order of the items. It forks at this call, so make it before starting any thread."""
    if (jobs := min(jobs, len(items))) <= 1:
        return map(function, items)
    forking, pipes = multiprocessing.get_context("fork"), []
    for first in range(jobs):
        ours, theirs = forking.Pipe(duplex=False)
        with theirs:
            forking.Process(target=_work, args=(function, items[first::jobs], theirs, os.getpid()), daemon=True).start()
        pipes.append(ours)
    return map(_next_result, islice(cycle(pipes), len(items)))


def _work(function: Callable[[Any], Any], items: Sequence[Any], pipe: Connection, parent: int) -> None:
    die_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for item in items:
            pipe.send(function(item))
    except (InputError, MemoryError) as error:
        pipe.send(error)


def _next_result(pipe: Connection) -> Any:
    try:
        result = pipe.recv()
    except EOFError:
        raise InputError("one of the jobs was killed, perhaps for lack of memory; try fewer") from None
    if isinstance(result, InputError | MemoryError):
        raise result
    return result
