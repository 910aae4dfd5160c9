"""For a terminal."""

import sys
from typing import TextIO

from config.text import plain


def say(text: object, stream: TextIO | None = None) -> None:
    """One line, which may hold a user's text."""
    print(plain(text), file=stream, flush=True)


def span(seconds: float) -> str:
    size, unit = next(
        each
        for each in ((86_400, "days"), (3600, "h"), (60, "min"), (1, "s"))
        if seconds >= 2 * each[0] or each[0] == 1
    )
    return f"{seconds / size:.0f} {unit}"


def answer(question: str) -> str:
    """In lower case. With no one to ask it is empty, which is never a yes."""
    print(question, end=" ", flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        print(line.strip())
    return line.strip().lower()
