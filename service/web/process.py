"""The dashboard's process. It takes only the processor time that inspection leaves."""

import os
import threading
from functools import partial

from config.values import Address
from service.ipc import control
from service.ipc.link import ChildEnd
from service.ipc.messages import Alive, Ready, ServeWeb
from service.plc.listening import listening_socket

_NICE = 15
_ANSWER_S = 0.7  # after which a page says that the daemon is lost
_ALIVE_S = 1


def main(link: ChildEnd) -> None:
    order, _ = link.receive()
    assert isinstance(order, ServeWeb)
    listener = listening_socket("web.listen", order.settings.listen)
    address = Address(*listener.getsockname()[:2])
    link.report_ready(Ready(address=str(address)))  # before the slow imports, for which the line need not wait
    os.nice(_NICE)
    from service.web.dashboard import serve

    status = partial(control.ask_status, order.state_dir, _ANSWER_S)
    server = threading.Thread(target=serve, args=(listener, order.state_dir, order.line_name, status), daemon=True)
    server.start()
    while server.is_alive():
        link.send(Alive())
        server.join(_ALIVE_S)
