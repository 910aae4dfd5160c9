"""Commands to a running daemon, both ends: a line of JSON each way, on a private socket in state_dir."""

import asyncio
import contextlib
import json
import math
import os
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from config.errors import InputError
from service.ipc.status import LineStatus

SOCKET_FILE = "control"
_REQUEST_S = 5
ANSWER_S = 2  # for a request that changes no product

Handler = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


@contextlib.contextmanager
def _address(state_dir: Path) -> Iterator[str]:
    """By way of an open folder, since a socket's path ends at 107 bytes."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_FILE}"
    finally:
        os.close(folder)


class ControlServer:
    """The daemon's end of the socket."""

    def __init__(self, state_dir: Path, handle: Handler) -> None:
        self.path, self._handle = state_dir / SOCKET_FILE, handle
        self._server: asyncio.Server | None = None

    async def listen(self) -> None:
        """On a new socket, in place of any before it."""
        self.close()
        listener = socket.socket(socket.AF_UNIX)
        with _address(self.path.parent) as address:
            listener.bind(address)
        self.path.chmod(0o600)
        self._server = await asyncio.start_unix_server(self._serve, sock=listener)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self.path.unlink(missing_ok=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, ValueError, LookupError, TypeError, asyncio.CancelledError),
        ):
            request = json.loads(await asyncio.wait_for(reader.readline(), _REQUEST_S))
            if time.monotonic() > request.pop("until"):  # whoever asked has been told that it failed
                return
            writer.write(json.dumps(await self._handle(request)).encode() + b"\n")


class NoDaemon(InputError):
    """No daemon answers on a state_dir."""


class Hung(NoDaemon):
    """A daemon is there, and does not answer in time."""


def ask(state_dir: Path, within_s: float | None = None, **request: Any) -> dict[str, Any]:
    try:
        with _address(state_dir) as address, socket.socket(socket.AF_UNIX) as link:
            link.settimeout(within_s)
            link.connect(address)
            link.sendall(json.dumps(request | {"until": time.monotonic() + (within_s or math.inf)}).encode() + b"\n")
            with link.makefile("rb") as stream:
                answer = json.loads(stream.readline())
    except PermissionError:
        raise InputError(f"{state_dir}: only the daemon's user or root may give it commands") from None
    except TimeoutError, BlockingIOError:
        raise Hung(f"the daemon on {state_dir} has hung or is stopped; restart it") from None
    except OSError, ValueError:
        raise NoDaemon(f"no daemon answers on {state_dir}; start it with tilegate run") from None
    if "error" in answer:
        raise InputError(answer["error"])
    return answer


def ask_status(state_dir: Path, within_s: float = ANSWER_S, **request: Any) -> LineStatus:
    """The status after this request, which may be empty."""
    return LineStatus.of(ask(state_dir, within_s, **request))


def is_running(state_dir: Path) -> bool:
    with contextlib.suppress(NoDaemon):
        return bool(ask(state_dir, ANSWER_S))
    return False
