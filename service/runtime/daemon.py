"""Puts the daemon together, and takes it apart in the reverse order."""

import asyncio
import contextlib
import gc
import os
import signal
import tempfile
from importlib.metadata import version

import structlog

from config.errors import InputError
from config.line import Line
from service.plc.handshake import Handshake
from service.plc.publisher import Publisher
from service.plc.state import LineState
from service.plc.tcp import TcpAdapter
from service.runtime import control, products
from service.runtime.changer import Changer
from service.runtime.console import Console
from service.runtime.hub import Hub
from service.runtime.link import HubEnd
from service.runtime.log import logging_to_stdout
from service.runtime.reporter import Reporter
from service.runtime.state_dir import PartIds, locked
from service.runtime.supervisor import ACQUISITION, OPCUA, WORKER, Supervisor

_LONGEST_SOCKET_PATH = 107

log = structlog.get_logger()


def run_daemon(settings: Line) -> None:
    """Until SIGTERM or SIGINT, or until the source's number of parts have their verdicts."""
    with logging_to_stdout(), locked(settings.state_dir):
        asyncio.run(_serve(settings))


async def _serve(settings: Line) -> None:
    product = products.prepare(settings, products.first_number(settings))
    line = LineState(product.ref.number, trial=settings.trial)
    async with contextlib.AsyncExitStack() as opened:
        tcp = TcpAdapter(line)
        await tcp.listen(settings.plc.tcp.listen)
        opened.callback(tcp.close)
        ids = opened.enter_context(contextlib.closing(PartIds(settings.state_dir)))
        endpoint = _endpoint(opened.enter_context(tempfile.TemporaryDirectory(prefix="tilegate-")))
        link = opened.enter_context(contextlib.closing(HubEnd(endpoint)))
        children = Supervisor(
            [ACQUISITION, *[WORKER] * settings.workers, *[OPCUA] * bool(settings.plc.opcua)], endpoint
        )
        opened.callback(children.stop)

        log.info("started", version=version("tilegate"), pid=os.getpid(), source=settings.source.kind, trial=line.trial)
        reporter = Reporter(line, [tcp], settings.plc.rejects_in_a_row)
        hub = Hub(settings, product, ids, link, children, reporter)
        console = Console(hub, Changer(settings, hub.stage))
        if settings.plc.modbus:
            from service.plc.modbus import ModbusAdapter

            modbus = ModbusAdapter(settings.plc.modbus, Handshake(line, console, settings.pass_lifetime_s))
            await modbus.listen()
            opened.callback(modbus.close)
            reporter.adapters.append(modbus)
        if settings.publish:
            reporter.adapters.append(opened.enter_context(contextlib.closing(Publisher(settings.publish.listen))))
        await opened.enter_async_context(control.serving(settings.state_dir, console.handle))
        for stop in signal.SIGTERM, signal.SIGINT:
            signal.signal(stop, lambda *_: hub.stop())
        gc.freeze()  # so that a full collection is short
        await hub.run()
    counts = {"passed": line.passed, "rejected": line.rejected, "not_inspected": line.not_inspected}
    log.info("stopped", **counts, **reporter.health.counters)


def _endpoint(private_folder: str) -> str:
    path = os.path.join(private_folder, "hub")
    if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
        raise InputError(f"{path}: is too long for a socket; set TMPDIR to a shorter folder")
    return f"ipc://{path}"
