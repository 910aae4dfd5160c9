"""The PLC socket: a TCP server that only sends."""

import asyncio
import socket
import time
from typing import Any

import structlog

from config.values import Address
from service.plc import record
from service.plc.listening import binding
from service.plc.state import LineState
from service.verdict import Verdict

_MOST_CLIENTS = 64
_MOST_UNSENT = 100 * record.RECORD_BYTES
_UNACKNOWLEDGED_MS = 5000  # a client whose cable was pulled closes nothing
_DEAF_S = 0.1

log = structlog.get_logger()


class TcpAdapter:
    """Sends each result and heartbeat to every client, and drops a client that falls behind."""

    def __init__(self, line: LineState) -> None:
        self.line = line
        self.clients: set[asyncio.Transport] = set()

    async def listen(self, address: Address) -> None:
        with binding("plc.tcp.listen", address):
            self._server = await asyncio.get_running_loop().create_server(lambda: _Client(self), *address)
        log.info("plc_listening", address=str(Address(*self._server.sockets[0].getsockname()[:2])))

    def publish(self, verdict: Verdict, now: float) -> None:
        self._send(record.result(verdict, now).encode())

    def beat(self, now: float) -> None:
        self._send(record.heartbeat(self.line, now).encode())

    def close(self) -> None:
        self._server.close()
        for client in list(self.clients):
            client.close()

    def _send(self, data: bytes) -> None:
        for client in list(self.clients):
            if not client.is_closing():
                client.write(data)
            if client.get_write_buffer_size() > _MOST_UNSENT:
                log.warning("plc_dropped", peer=_peer(client), action="It fell behind. Make it read every record.")
                self.clients.discard(client)
                client.abort()


def _peer(transport: asyncio.BaseTransport) -> str:
    return str(Address(*(transport.get_extra_info("peername") or ("unknown", 0))[:2]))


class _Client(asyncio.Protocol):
    def __init__(self, adapter: TcpAdapter) -> None:
        self._adapter = adapter

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        if len(self._adapter.clients) >= _MOST_CLIENTS:
            transport.abort()
            return
        link = transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MOST_UNSENT)  # or the kernel hides minutes of backlog
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNACKNOWLEDGED_MS)
        self._adapter.clients.add(transport)
        transport.write(record.heartbeat(self._adapter.line, time.monotonic()).encode())
        log.info("plc_connected", peer=_peer(transport))

    def data_received(self, data: bytes) -> None:
        """Thrown away, and slowly, so that a flood cannot keep the loop busy."""
        self._transport.pause_reading()
        asyncio.get_running_loop().call_later(_DEAF_S, self._transport.resume_reading)

    def eof_received(self) -> bool:
        return True  # a client that has nothing to say may still listen

    def connection_lost(self, error: Exception | None) -> None:
        if self._transport in self._adapter.clients:
            self._adapter.clients.remove(self._transport)
            log.info("plc_disconnected", peer=_peer(self._transport))
