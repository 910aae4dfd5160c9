"""Modbus TCP: the handshake's registers. The only module that touches pymodbus, whose API changes often.

pymodbus frames and decodes. The connections are ours, to know who writes and to pace each client.
"""

import asyncio
import contextlib
import ipaddress
import logging
import time
from collections.abc import Sequence
from typing import Any

import structlog
from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.framer import FramerSocket

from config.plc import Modbus
from config.values import Address
from service.plc.handshake import COMMANDS, END, Controls, Handshake
from service.plc.listening import binding
from service.plc.state import LineState
from service.verdict import Verdict

_FUNCTIONS = {3, 4, 6, 16, 23}  # those on registers
_HEADER_BYTES, _LONGEST_REST = 6, 254
_MOST_CLIENTS = 64
_MOST_UNSENT = 4096
_BURST, _REQUESTS_PER_S = 10, 400  # of one client
_AFTER_GARBAGE_S = 0.2

log = structlog.get_logger()
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


async def start(settings: Modbus, line: LineState, controls: Controls) -> ModbusAdapter:
    adapter = ModbusAdapter(settings, Handshake(line, controls))
    await adapter.listen()
    return adapter


class ModbusAdapter:
    """Serves a `Handshake` over Modbus TCP. No client can hold up the hub's loop."""

    def __init__(self, settings: Modbus, handshake: Handshake) -> None:
        self._settings, self._handshake = settings, handshake
        self._framer = FramerSocket(True, None)
        self._heard_at: dict[asyncio.StreamWriter, float] = {}

    async def listen(self) -> None:
        with binding("plc.modbus.listen", self._settings.listen):
            self._server = await asyncio.start_server(self._serve, *self._settings.listen, limit=1024)
        log.info("modbus_listening", address=str(Address(*self._server.sockets[0].getsockname()[:2])))

    def publish(self, verdict: Verdict, now: float) -> None:
        self._handshake.publish(verdict, now)

    def beat(self, now: float) -> None:
        """The heartbeat is a register, read from the line's state."""

    def close(self) -> None:
        self._server.close()
        for client in self._heard_at:
            client.transport.abort()

    def may_write(self, host: str) -> bool:
        address = ipaddress.ip_address(host.partition("%")[0])
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or any(address in network for network in self._settings.writers)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._heard_at) >= _MOST_CLIENTS:  # the longest silent makes room, so a PLC can always reconnect
            silent = min(self._heard_at, key=self._heard_at.__getitem__)
            del self._heard_at[silent]
            silent.transport.abort()
        self._heard_at[writer] = 0.0
        try:
            with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
                await self._converse(reader, writer)
                await asyncio.sleep(_AFTER_GARBAGE_S)
        finally:
            self._heard_at.pop(writer, None)
            writer.transport.abort()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Until the client sends what is not Modbus, or stops reading."""
        host, allowed_at = (writer.get_extra_info("peername") or ["0.0.0.0"])[0], 0.0
        may_write = self.may_write(host)
        while writer in self._heard_at and writer.transport.get_write_buffer_size() < _MOST_UNSENT:
            header = await reader.readexactly(_HEADER_BYTES)
            if any(header[2:5]) or not 2 <= header[5] <= _LONGEST_REST:
                return
            writer.write(await self._answer(header + await reader.readexactly(header[5]), may_write, host))
            now = time.monotonic()
            if writer in self._heard_at:
                self._heard_at[writer] = now
            allowed_at = max(allowed_at, now - _BURST / _REQUESTS_PER_S) + 1 / _REQUESTS_PER_S
            # One that asks too fast then waits for a whole burst, which costs the loop less than many short waits.
            await asyncio.sleep(4 * _BURST / _REQUESTS_PER_S if allowed_at > now else 0)

    async def _answer(self, frame: bytes, may_write: bool, host: str) -> bytes:
        async def read(_: int, __: int, address: int, count: int) -> Any:
            return (
                ExcCodes.ILLEGAL_ADDRESS
                if address + count > END
                else self._handshake.read(time.monotonic())[address : address + count]
            )

        async def write(_: int, __: int, address: int, values: Sequence[int]) -> Any:
            if not may_write:
                action = "If it is the PLC, list it in plc.modbus.writers."
                log.warning("modbus_write_refused", cause=f"{host} may not write", action=action, repeats=True)
                return ExcCodes.ILLEGAL_FUNCTION
            if address < COMMANDS or address + len(values) > END:
                return ExcCodes.ILLEGAL_ADDRESS
            return self._handshake.write(address, values, time.monotonic())

        unit, function, code = frame[6], frame[7], ExcCodes.ILLEGAL_FUNCTION
        if function in _FUNCTIONS:
            code = ExcCodes.ILLEGAL_VALUE
            with contextlib.suppress(ModbusException):
                request: Any = self._framer.handleFrame(frame, 0, 0)[1]
                if request and not request.isError():
                    request.is_request = False  # it becomes its own response
                    response = await request.build_response(read, write)
                    response.transaction_id, response.dev_id = request.transaction_id, unit
                    return self._framer.buildFrame(response)
        return self._framer.intern_encode(bytes([unit, function | 0x80, code]), int.from_bytes(frame[:2]))
