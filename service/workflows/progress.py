"""How a workflow says what it is doing."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any


class Progress:
    """Callbacks for whoever waits for a workflow. These tell nobody; a terminal or a page overrides them."""

    def track[Item](self, items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
        """Walks the items of one stage of the work."""
        return iter(items)

    def working(self, title: str) -> contextlib.AbstractContextManager[Any]:
        """Lasts for a stage of unknown length."""
        return contextlib.nullcontext()

    def tell(self, text: str) -> None:
        """A sentence on what has been found or done so far. It may hold a user's text."""

    def warn(self, text: str) -> None:
        """Something went wrong, and the work goes on."""


SILENT = Progress()
