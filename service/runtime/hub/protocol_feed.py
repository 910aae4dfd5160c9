"""The hub's side of a PLC protocol that has a process of its own."""

from service.ipc.link import HubEnd
from service.ipc.messages import LineUpdate, ServeProtocol
from service.plc.state import LineState
from service.runtime.hub.child_client import ChildClient
from service.verdict import Verdict


class ProtocolFeed(ChildClient):
    """An `Adapter` that passes the line's state on. What a slow process cannot take is dropped: it shows the latest."""

    def __init__(self, order: ServeProtocol, line: LineState, link: HubEnd) -> None:
        super().__init__(order.name, order)
        self._line, self._link = line, link
        self._unsent: Verdict | None = None

    def publish(self, verdict: Verdict, now: float) -> None:
        self._unsent = verdict
        self.beat(now)

    def beat(self, now: float) -> None:
        if self.pid and self._link.send(self.pid, LineUpdate(self._line, self._unsent)):
            self._unsent = None

    def close(self) -> None:
        """The supervisor ends the process."""
