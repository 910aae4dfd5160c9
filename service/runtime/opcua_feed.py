"""The hub's side of the OPC UA process."""

import structlog

from service.plc.state import LineState
from service.runtime.aide import Aide
from service.runtime.link import HubEnd
from service.runtime.messages import Message, Ready, ServeOpcUa, Status
from service.verdict import Verdict

log = structlog.get_logger()


class OpcUaFeed(Aide):
    """What a slow process cannot take is dropped: it shows only the latest."""

    def __init__(self, order: ServeOpcUa, line: LineState, link: HubEnd) -> None:
        self._order, self._line, self._link = order, line, link
        self._unsent: Verdict | None = None

    def order(self) -> Message:
        return self._order

    def hear(self, pid: int, message: Message, now: float) -> None:
        super().hear(pid, message, now)
        if isinstance(message, Ready):
            log.info("opcua_listening", address=str(self._order.settings.listen))

    def publish(self, verdict: Verdict, now: float) -> None:
        self._unsent = verdict
        self.beat(now)

    def beat(self, now: float) -> None:
        if self.pid and self._link.send(self.pid, Status(self._line, self._unsent)):
            self._unsent = None
