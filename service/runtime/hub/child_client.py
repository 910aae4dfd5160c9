"""The hub's side of a child that neither acquires nor inspects."""

import structlog

from service.ipc.messages import Message, Ready

log = structlog.get_logger()


class ChildClient:
    """Gives the child its order when it starts, and knows whether it is running."""

    def __init__(self, name: str, order: Message) -> None:
        self._name, self.order = name, order  # what it is to get ready
        self.pid: int | None = None  # from when it is ready
        self.has_run = False

    def hear(self, pid: int, message: Message) -> None:
        if isinstance(message, Ready):
            self.pid, self.has_run = pid, True
            if message.address:
                log.info(f"{self._name}_listening", address=message.address)

    def lose(self) -> None:
        self.pid = None
