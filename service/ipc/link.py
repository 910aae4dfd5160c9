"""The ZeroMQ channel between the hub and a child, both ends. A child is addressed by its process id."""

import asyncio
import contextlib
import gc
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

import zmq
import zmq.asyncio

from acquisition.rows import SourceDown
from config.errors import InputError
from service.ipc import messages
from service.ipc.messages import Failed, Hello, Message, Ready

_MOST_BYTES = 2**30  # above the largest scan
_MOST_QUEUED = 16


def _socket(context: Any, kind: int) -> Any:
    messages.prepare()
    socket = context.socket(kind)
    socket.linger, socket.maxmsgsize, socket.hwm = 0, _MOST_BYTES, _MOST_QUEUED
    return socket


def _frames(message: Message, pixels: Any) -> list[Any]:
    return [messages.encode(message)] + ([] if pixels is None else [pixels])


def _unpack(frames: list[zmq.Frame]) -> tuple[Message, Any]:
    return messages.decode(frames[0].bytes), frames[1] if len(frames) > 1 else None


class HubEnd:
    """The hub's one socket to all its children. Sending and receiving never wait."""

    def __init__(self, endpoint: str) -> None:
        self._context = zmq.Context()
        self._socket = _socket(self._context, zmq.ROUTER)
        self._socket.router_mandatory = True
        self._endpoint = endpoint
        self.bind()
        self._awaitable = zmq.asyncio.Socket.from_socket(self._socket)

    def bind(self) -> None:
        """Raises OSError. Doing so again keeps the children that are connected, which unbinding would drop."""
        try:
            self._socket.bind(self._endpoint)
        except zmq.ZMQError as error:
            raise OSError(error.errno, error.strerror) from None

    def is_bound(self) -> bool:
        return os.path.exists(self._endpoint.removeprefix("ipc://"))

    async def wait(self, seconds: float) -> None:
        """Until a message has come, or the time is up."""
        await asyncio.sleep(0)  # the poll does not yield while messages keep coming
        await self._awaitable.poll(max(seconds * 1000, 1))

    def received(self) -> Iterator[tuple[int, Message, Any]]:
        """Sender, message and pixels of what is waiting. It stops in time to let verdicts out."""
        with contextlib.suppress(zmq.Again):
            for _ in range(4 * _MOST_QUEUED):
                sender, *frames = self._socket.recv_multipart(zmq.NOBLOCK, copy=False)
                yield int(sender.bytes), *_unpack(frames)

    def send(self, pid: int, message: Message, pixels: Any = None) -> bool:
        """False if the child has gone."""
        try:
            self._socket.send_multipart([b"%d" % pid, *_frames(message, pixels)], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        self._awaitable.close()
        self._context.destroy()


class ChildEnd:
    """A child's socket to the hub."""

    def __init__(self, endpoint: str) -> None:
        self._socket = _socket(zmq.Context.instance(), zmq.DEALER)
        self._socket.identity = b"%d" % os.getpid()
        self._socket.connect(endpoint)

    def send(self, message: Message, pixels: Any = None) -> None:
        """The pixels are not copied, so they must never change again."""
        self._socket.send_multipart(_frames(message, pixels), copy=False)

    def report_ready(self, ready: Ready) -> None:
        """Garbage is collected from here on. What has been loaded is left out of that, or a full collection would
        walk all of Numba while a part waits."""
        gc.freeze()
        gc.enable()
        self.send(ready)

    def waiting(self, seconds: float = 0) -> bool:
        return bool(self._socket.poll(seconds * 1000))

    def receive(self) -> tuple[Message, Any]:
        return _unpack(self._socket.recv_multipart(copy=False))


def run_child(main: Callable[[ChildEnd], None], endpoint: str) -> None:
    link = ChildEnd(endpoint)
    link.send(Hello())
    try:
        main(link)
    except (InputError, SourceDown) as error:
        link.send(Failed(str(error), isinstance(error, InputError)))
        signal.pause()
    finally:
        zmq.Context.instance().destroy()
