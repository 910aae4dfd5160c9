"""Puts the daemon together, and takes it apart in the reverse order."""

import asyncio
import contextlib
import os
import signal
import tempfile
from importlib.metadata import version

import structlog

from config.errors import InputError
from config.line import GenicamSource, Line
from config.recipe import HEADER_FILE, RecipeFiles
from service.plc.state import LineState
from service.plc.tcp import TcpAdapter
from service.runtime.hub import Hub
from service.runtime.link import HubEnd
from service.runtime.log import logging_to_stdout
from service.runtime.messages import LoadRecipe, Message, OpenSource
from service.runtime.reporter import Reporter
from service.runtime.state_dir import PartIds, keep_recipe, locked
from service.runtime.supervisor import ACQUISITION, WORKER, Role, Supervisor
from service.verdict import RecipeRef

_LONGEST_SOCKET_PATH = 107

log = structlog.get_logger()


def run_daemon(settings: Line) -> None:
    """Until SIGTERM or SIGINT, or until the source's number of parts have their verdicts."""
    with logging_to_stdout(), locked(settings.state_dir):
        asyncio.run(_serve(settings))


async def _serve(settings: Line) -> None:
    recipes = {number: RecipeFiles.read(folder) for number, folder in settings.recipes.items()}
    headers = {number: files.header() for number, files in recipes.items()}
    number = min(recipes)
    recipe, line = RecipeRef(number, recipes[number].version), LineState(number)
    source = settings.source
    if isinstance(source, GenicamSource):
        source = source.for_recipe(headers[number], recipes[number].folder / HEADER_FILE)
    with contextlib.ExitStack() as opened:
        tcp = TcpAdapter(line)
        await tcp.listen(settings.plc.tcp.listen)
        opened.callback(tcp.close)
        load_order = LoadRecipe(keep_recipe(settings.state_dir, recipes[number]), recipes[number].folder)
        ids = opened.enter_context(contextlib.closing(PartIds(settings.state_dir)))
        endpoint = _endpoint(opened.enter_context(tempfile.TemporaryDirectory(prefix="tilegate-")))
        link = opened.enter_context(contextlib.closing(HubEnd(endpoint)))
        children = Supervisor([ACQUISITION, *[WORKER] * settings.workers], endpoint)
        opened.callback(children.stop)

        log.info("started", version=version("tilegate"), pid=os.getpid(), source=settings.source.kind)
        log.info("recipe_loaded", recipe=number, name=headers[number].name, recipe_version=recipe.version)
        orders: dict[Role, Message] = {WORKER: load_order, ACQUISITION: OpenSource(source, headers[number])}
        hub = Hub(settings, recipe, orders, ids, link, children, reporter := Reporter(line, [tcp]))
        for stop in signal.SIGTERM, signal.SIGINT:
            signal.signal(stop, lambda *_: hub.stop())
        await hub.run()
    log.info(
        "stopped",
        passed=line.passed,
        rejected=line.rejected,
        not_inspected=line.not_inspected,
        **reporter.health.counters,
    )


def _endpoint(private_folder: str) -> str:
    path = os.path.join(private_folder, "hub")
    if len(os.fsencode(path)) > _LONGEST_SOCKET_PATH:
        raise InputError(f"{path}: is too long for a socket; set TMPDIR to a shorter folder")
    return f"ipc://{path}"
