"""Tells systemd how the daemon is, if systemd started it."""

import contextlib
import os
import socket


class Notifier:
    """Sends sd_notify messages, and never waits or fails."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # children must not inherit it
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def send(self, line: str) -> None:
        if self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(line.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
