"""Puts the daemon together, and takes it apart in the reverse order."""

import asyncio
import contextlib
import gc
import os
import signal
from collections.abc import AsyncIterator
from importlib import import_module
from pathlib import Path

import structlog

from config.errors import InputError
from config.line import Line, read_line
from service.ipc import control
from service.ipc.link import HubEnd
from service.ipc.messages import ServeProtocol, ServeWeb
from service.monitors.alarms import Alarms
from service.plc.handshake import Controls
from service.plc.listening import Adapter
from service.plc.publisher import Publisher
from service.plc.state import LineState
from service.plc.tcp import TcpAdapter
from service.records.journal import Journal, run_folder
from service.records.writer import drain_leftovers
from service.runtime.hub.archive import Archive
from service.runtime.hub.child_client import ChildClient
from service.runtime.hub.commands import CommandHandler
from service.runtime.hub.hub import Hub
from service.runtime.hub.protocol_feed import ProtocolFeed
from service.runtime.hub.reporter import Reporter
from service.runtime.hub.state_keeper import StateKeeper
from service.runtime.log import logging_to_stdout
from service.runtime.lot import Lot
from service.runtime.prepared_recipe import first_number, prepare
from service.runtime.state_dir import PartIds, StateLock
from service.runtime.supervisor import ACQUISITION, RECORDER, WEB, WORKER, Role, Supervisor, protocol_role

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
    recipe = prepare(settings, first_number(settings))
    line = LineState(recipe.ref.number, trial=settings.trial)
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
        clients: dict[Role, ChildClient] = {RECORDER: archive}
        for name, protocol in settings.plc.protocols().items():
            if protocol.has_own_process:
                feed = ProtocolFeed(ServeProtocol(name, settings.plc, state_dir), line, link)
                clients[protocol_role(name)] = feed
                reporter.add_adapter(feed)
        if settings.web:
            clients[WEB] = ChildClient("web", ServeWeb(settings.web, state_dir, config.stem))
        children = Supervisor([*[WORKER] * settings.workers, ACQUISITION, *clients], endpoint)
        opened.callback(children.stop)
        hub = opened.enter_context(contextlib.closing(Hub(recipe, ids, lot, link, children, clients, reporter)))
        handler = CommandHandler(config, hub, reporter)
        async for adapter in _further_adapters(settings, line, handler):
            opened.callback(adapter.close)
            reporter.add_adapter(adapter)
        commands = opened.enter_context(contextlib.closing(control.ControlServer(state_dir, handler.handle)))
        await commands.listen()
        keeping = asyncio.create_task(StateKeeper(lock, ids, lot, commands, hub.changeover, archive).run())
        opened.callback(keeping.cancel)
        for stop in signal.SIGTERM, signal.SIGINT:
            signal.signal(stop, lambda *_: hub.stop())
        loop = asyncio.get_running_loop()
        signal.signal(signal.SIGHUP, lambda *_: loop.call_soon_threadsafe(handler.reload))
        opened.callback(signal.signal, signal.SIGHUP, signal.SIG_IGN)
        gc.freeze()  # so that a full collection is short
        await hub.run()
    counts = {"passed": line.passed, "rejected": line.rejected, "not_inspected": line.not_inspected}
    log.info("stopped", **counts, **reporter.health.counters)


async def _further_adapters(settings: Line, line: LineState, controls: Controls) -> AsyncIterator[Adapter]:
    """Those in the hub's own process, beside the PLC socket, which listens before anything else is started."""
    for name, protocol in settings.plc.protocols().items():
        if protocol is not settings.plc.tcp and not protocol.has_own_process:
            yield await import_module(f"service.plc.{name}").start(protocol, line, controls)
    if settings.publish:
        yield Publisher(settings.publish.listen)


def _close_records(archive: Archive, state_dir: Path) -> None:
    archive.note_state("stopped", cause="the daemon was stopped")
    try:
        drain_leftovers(state_dir)
    except (InputError, OSError) as error:
        action = "They wait in memory. Free space on the disk, and start the daemon again before any reboot."
        log.error("records_not_stored", cause=str(error), action=action)
