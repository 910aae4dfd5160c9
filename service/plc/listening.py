"""What every adapter that listens shares."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import Protocol

from config.errors import InputError
from config.values import Address
from service.plc.state import LineState
from service.verdict import Verdict


class Adapter(Protocol):
    """What the hub tells of the line. It is called in the hub's loop, so it must never wait.

    A protocol's module has `async def start(settings, line, controls) -> Adapter`, which listens.
    """

    def publish(self, verdict: Verdict, now: float) -> None: ...
    def beat(self, now: float) -> None: ...
    def close(self) -> None: ...


class ProtocolServer(Protocol):
    """A protocol that has a process of its own. Its module has a class `Server(settings, state_dir)` instead."""

    async def listen(self) -> None: ...

    async def update(self, line: LineState, verdict: Verdict | None) -> None:
        """The hub has sent the line's state, and the latest verdict if there is a new one."""

    async def refresh(self) -> None:
        """The hub has been silent for a while."""


@contextlib.contextmanager
def binding(key: str, address: Address) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) or not error.errno else os.strerror(error.errno)
        raise InputError(f"{key}: cannot listen on {address}: {cause or error}; free it or choose another") from None


def listening_socket(key: str, address: Address) -> socket.socket:
    with binding(key, address):
        family, *_, place = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        return socket.create_server(place, family=family)
