"""Each full verdict as JSON on a ZeroMQ PUB socket, for plant software."""

import json

import structlog
import zmq

from config.values import Address
from service.plc.listening import binding
from service.verdict import Verdict

log = structlog.get_logger()


class Publisher:
    """An `Adapter` for plant software.

    A subscriber that falls a thousand verdicts behind misses some.
    """

    def __init__(self, address: Address) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.linger, self._socket.maxmsgsize, self._socket.ipv6 = 200, 256, ":" in address.host
        with binding("publish.listen", address):
            try:
                self._socket.bind(f"tcp://{address}")
            except zmq.ZMQError as error:
                self.close()
                raise OSError(error.errno, error.strerror) from None
        log.info("publish_listening", address=self._socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://"))

    def publish(self, verdict: Verdict, now: float) -> None:
        self._socket.send(json.dumps(verdict.fields(now)).encode())

    def beat(self, now: float) -> None:
        """Only verdicts are published."""

    def close(self) -> None:
        self._context.destroy()
