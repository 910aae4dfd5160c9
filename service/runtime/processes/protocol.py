"""The process of a PLC protocol that is too slow for the hub's loop, as OPC UA is with its encryption and browsing."""

import asyncio
from importlib import import_module

from config.errors import InputError
from service.ipc.link import ChildEnd
from service.ipc.messages import Alive, LineUpdate, Ready, ServeProtocol
from service.plc.listening import ProtocolServer

_REFRESH_S = 0.5


async def _serve(link: ChildEnd, order: ServeProtocol) -> None:
    name, settings = order.name, order.plc.protocols()[order.name]
    try:
        module = import_module(f"service.plc.{name}")
    except ModuleNotFoundError:
        raise InputError(f"plc.{name}: needs the {name} extra; in the checkout, run pip install '.[{name}]'") from None
    server: ProtocolServer = module.Server(settings, order.state_dir)
    await server.listen()
    link.report_ready(Ready(address=str(settings.listen)))
    while True:
        if await asyncio.to_thread(link.waiting, _REFRESH_S):
            status, _ = link.receive()
            assert isinstance(status, LineUpdate)
            await server.update(status.line, status.verdict)
            link.send(Alive())
        else:
            await server.refresh()


def main(link: ChildEnd) -> None:
    order, _ = link.receive()
    assert isinstance(order, ServeProtocol)
    asyncio.run(_serve(link, order))
