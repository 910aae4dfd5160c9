"""The yield of the last parts, as `status`, the dashboard and `watch` all show it."""

from collections import deque

from service.verdict import was_inspected

RECENT = 200  # parts


class RollingYield:
    """The share of inspected parts that passed, among the last so many parts."""

    def __init__(self) -> None:
        self._codes: deque[int] = deque(maxlen=RECENT)

    def count(self, code: int) -> None:
        self._codes.append(code)

    @property
    def inspected(self) -> int:
        return sum(map(was_inspected, self._codes))

    @property
    def not_inspected(self) -> int:
        return len(self._codes) - self.inspected

    @property
    def share(self) -> float | None:
        """None if no part was inspected."""
        return self._codes.count(0) / self.inspected if self.inspected else None
