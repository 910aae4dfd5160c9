"""Puts the daemon together, and takes it apart in the reverse order."""

import asyncio
import contextlib
import gc
import os
import signal
from pathlib import Path

import structlog

from config.errors import InputError
from config.line import Line, read_line
from service.plc.handshake import Handshake
from service.plc.publisher import Publisher
from service.plc.state import LineState
from service.plc.tcp import TcpAdapter
from service.records.journal import Journal, run_folder
from service.records.writer import drain_leftovers
from service.runtime import control, products
from service.runtime.aide import Aide
from service.runtime.alarms import Alarms
from service.runtime.archive import Archive
from service.runtime.changer import Changer
from service.runtime.console import Console
from service.runtime.hub import Hub
from service.runtime.link import HubEnd
from service.runtime.log import logging_to_stdout
from service.runtime.lot import Lot
from service.runtime.messages import ServeOpcUa, ServeWeb
from service.runtime.opcua_feed import OpcUaFeed
from service.runtime.reporter import Reporter
from service.runtime.state_dir import PartIds, StateLock
from service.runtime.state_keeper import StateKeeper
from service.runtime.supervisor import ACQUISITION, OPCUA, RECORDER, WEB, WORKER, Role, Supervisor

log = structlog.get_logger()


def run_daemon(config: Path) -> None:
    """Until SIGTERM or SIGINT, or until the source's number of parts have their verdicts."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    settings = read_line(config)
    state_dir = settings.state_dir
    with logging_to_stdout(), contextlib.closing(StateLock(state_dir)) as lock, run_folder(state_dir) as memory:
        asyncio.run(_serve(config.absolute(), settings, lock, memory))


async def _serve(config: Path, settings: Line, lock: StateLock, memory: Path) -> None:
    state_dir, endpoint = settings.state_dir, f"ipc://{memory}/hub"
    product = products.prepare(settings, products.first_number(settings))
    line = LineState(product.ref.number, trial=settings.trial)
    async with contextlib.AsyncExitStack() as opened:
        tcp = TcpAdapter(line)
        await tcp.listen(settings.plc.tcp.listen)
        opened.callback(tcp.close)
        ids = opened.enter_context(contextlib.closing(PartIds(state_dir)))
        lot = opened.enter_context(contextlib.closing(Lot(state_dir)))
        link = opened.enter_context(contextlib.closing(HubEnd(endpoint)))
        alarms = Alarms(line)
        archive = Archive(settings, Journal(memory), link, alarms)
        opened.callback(_close_records, archive, state_dir)

        log.info("started", version=archive.software, pid=os.getpid(), source=settings.source.kind, trial=line.trial)
        reporter = Reporter(line, [tcp], alarms, archive)
        aides: dict[Role, Aide] = {RECORDER: archive}
        if settings.plc.opcua:
            aides[OPCUA] = opcua = OpcUaFeed(ServeOpcUa(settings.plc.opcua, state_dir), line, link)
            reporter.adapters.append(opcua)
        if settings.web:
            aides[WEB] = Aide("web", ServeWeb(settings.web, state_dir, config.stem))
        children = Supervisor([*[WORKER] * settings.workers, ACQUISITION, *aides], endpoint)
        opened.callback(children.stop)
        hub = Hub(product, ids, lot, link, children, aides, reporter)
        console = Console(hub, Changer(config, hub.stage), reporter)
        if settings.plc.modbus:
            from service.plc.modbus import ModbusAdapter

            modbus = ModbusAdapter(settings.plc.modbus, Handshake(line, console))
            await modbus.listen()
            opened.callback(modbus.close)
            reporter.adapters.append(modbus)
        if settings.publish:
            reporter.adapters.append(opened.enter_context(contextlib.closing(Publisher(settings.publish.listen))))
        commands = opened.enter_context(contextlib.closing(control.ControlServer(state_dir, console.handle)))
        await commands.listen()
        keeping = asyncio.create_task(StateKeeper(lock, ids, lot, commands, hub.stage, archive).run())
        opened.callback(keeping.cancel)
        for stop in signal.SIGTERM, signal.SIGINT:
            signal.signal(stop, lambda *_: hub.stop())
        loop = asyncio.get_running_loop()
        signal.signal(signal.SIGHUP, lambda *_: loop.call_soon_threadsafe(console.reload))
        opened.callback(signal.signal, signal.SIGHUP, signal.SIG_IGN)
        gc.freeze()  # so that a full collection is short
        await hub.run()
    counts = {"passed": line.passed, "rejected": line.rejected, "not_inspected": line.not_inspected}
    log.info("stopped", **counts, **reporter.health.counters)


def _close_records(archive: Archive, state_dir: Path) -> None:
    archive.note_state("stopped", cause="the daemon was stopped")
    try:
        drain_leftovers(state_dir)
    except (InputError, OSError) as error:
        action = "They wait in memory. Free space on the disk, and start the daemon again before any reboot."
        log.error("records_not_stored", cause=str(error), action=action)
