"""What every adapter that listens shares."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import Protocol

from config.errors import InputError
from config.line import Address
from service.verdict import Verdict


class Adapter(Protocol):
    def publish(self, verdict: Verdict, now: float) -> None: ...
    def beat(self, now: float) -> None: ...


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
