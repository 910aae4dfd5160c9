"""The hub's side of a child that neither acquires nor inspects."""

from abc import ABC, abstractmethod

from service.runtime.messages import Message, Ready


class Aide(ABC):
    pid: int | None = None  # from when it is ready
    has_run = False

    @abstractmethod
    def order(self) -> Message:
        """What it is to get ready."""

    def hear(self, pid: int, message: Message, now: float) -> None:
        if isinstance(message, Ready):
            self.pid, self.has_run = pid, True

    def lose(self) -> None:
        self.pid = None
