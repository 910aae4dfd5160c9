"""The OPC UA process. Encryption and browsing are too slow for the hub's loop."""

import asyncio

from config.errors import InputError
from service.runtime.link import ChildEnd
from service.runtime.messages import Alive, Ready, ServeOpcUa, Status

_REFRESH_S = 0.5


async def _serve(link: ChildEnd, order: ServeOpcUa) -> None:
    try:
        from service.plc.opcua import OpcUaServer
    except ModuleNotFoundError:
        raise InputError("plc.opcua: needs the opcua extra; in the checkout, run pip install '.[opcua]'") from None
    server = OpcUaServer(order.settings, order.state_dir)
    await server.listen()
    link.report_ready(Ready(address=str(order.settings.listen)))
    while True:
        if await asyncio.to_thread(link.waiting, _REFRESH_S):
            status, _ = link.receive()
            assert isinstance(status, Status)
            await server.update(status.line, status.verdict)
            link.send(Alive())
        else:
            await server.refresh()


def main(link: ChildEnd) -> None:
    order, _ = link.receive()
    assert isinstance(order, ServeOpcUa)
    asyncio.run(_serve(link, order))
