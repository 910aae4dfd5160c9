"""Talking to a person at a terminal."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from config.text import plain
from service.workflows.progress import Progress


def say(text: object, stream: TextIO | None = None) -> None:
    """One line, which may hold a user's text."""
    print(plain(text), file=stream, flush=True)


def answer(question: str) -> str:
    """In lower case. With no one to ask it is empty, which is never a yes."""
    print(question, end=" ", flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        print(line.strip())
    return line.strip().lower()


class Terminal(Progress):
    """Shows a workflow's progress to a person.

    News goes to stdout, and warnings to stderr. So do bars and spinners, if that is a terminal.
    """

    def track[Item](self, items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
        if not sys.stderr.isatty():
            yield from items
            return
        import rich.console
        import rich.progress

        # Lines for a terminal are printed above the bar. Lines for a pipe must stay on stdout.
        console = rich.console.Console(stderr=True, soft_wrap=True)
        with rich.progress.Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(items, total, description=title)

    def working(self, title: str) -> contextlib.AbstractContextManager[Any]:
        if not sys.stderr.isatty():
            return contextlib.nullcontext()
        import rich.console

        return rich.console.Console(stderr=True).status(title)

    def tell(self, text: str) -> None:
        say(text)

    def warn(self, text: str) -> None:
        say(f"tilegate: {text}", sys.stderr)


TERMINAL = Terminal()
