"""Progress on stderr, when that is a terminal."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def track[Item](items: Sequence[Item] | Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    # Lines for a terminal are printed above the bar. Lines for a pipe must stay on stdout.
    with Progress(
        console=Console(stderr=True, soft_wrap=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        yield from bar.track(items, total, description=title)


def working(title: str) -> contextlib.AbstractContextManager[Any]:
    """A spinner, for work of unknown length."""
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(title)
