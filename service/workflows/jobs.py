"""Work spread over forked processes, which share the recipe that is loaded. Threads would queue for the GIL."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from config.errors import InputError
from service.runtime.process_setup import die_with

_function: Callable[[Any], Any]  # in a forked process, which inherits it: a closure cannot be pickled


def in_jobs[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """In the order of the items. It forks at this call, so make it before starting any thread."""
    if (jobs := min(jobs, len(items))) <= 1:
        return map(function, items)
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _begin, (function, os.getpid()))
    return _results(pool, pool.map(_call, items))


def _begin(function: Callable[[Any], Any], parent: int) -> None:
    global _function
    _function = function
    die_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _call(item: Any) -> Any:
    return _function(item)


def _results[Result](pool: ProcessPoolExecutor, results: Iterator[Result]) -> Iterator[Result]:
    try:
        yield from results
    except BrokenExecutor:
        raise InputError("one of the jobs was killed, perhaps for lack of memory; try fewer") from None
    finally:
        pool.shutdown(cancel_futures=True)
