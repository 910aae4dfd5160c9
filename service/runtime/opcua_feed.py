"""The hub's side of the OPC UA process."""

from service.plc.state import LineState
from service.runtime.aide import Aide
from service.runtime.link import HubEnd
from service.runtime.messages import ServeOpcUa, Status
from service.verdict import Verdict


class OpcUaFeed(Aide):
    """What a slow process cannot take is dropped: it shows only the latest."""

    def __init__(self, order: ServeOpcUa, line: LineState, link: HubEnd) -> None:
        super().__init__("opcua", order)
        self._line, self._link = line, link
        self._unsent: Verdict | None = None

    def publish(self, verdict: Verdict, now: float) -> None:
        self._unsent = verdict
        self.beat(now)

    def beat(self, now: float) -> None:
        if self.pid and self._link.send(self.pid, Status(self._line, self._unsent)):
            self._unsent = None
