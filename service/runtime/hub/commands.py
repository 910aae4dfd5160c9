"""Where commands come in: from a PLC, the command line, or a signal."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

import structlog

from config.errors import InputError
from config.line import Line, read_line
from service.plc.state import Selection
from service.runtime.hub.changeover import Finished
from service.runtime.hub.hub import Hub
from service.runtime.hub.reporter import Reporter

_RETRY_S = 0.1

log = structlog.get_logger()


class CommandHandler:
    """Turns each command into calls on the hub, and logs a refusal. It is the `Controls` that a PLC is given."""

    def __init__(self, config: Path, hub: Hub, reporter: Reporter) -> None:
        self._config, self._hub, self._reporter = config, hub, reporter
        self._intake, self._changeover = hub.intake, hub.changeover
        self._changes: set[asyncio.Task[Any]] = set()
        self._reload_trouble = ""  # of the last one

    def offer_number(self, number: int, now: float) -> None:
        self._intake.offer_number(number, now)

    def request_recipe(self, number: int, done: Callable[[Selection], None]) -> None:
        async def change() -> None:
            done((await self._select(number, by="plc")).outcome)

        self._begin(change())

    def reload(self) -> None:
        async def change() -> None:
            with self._reporter.reloading():
                await self._reload(None, by="reload")

        self._begin(change())

    def set_offline(self, offline: bool) -> None:
        self._intake.set_offline(offline)

    def set_lot(self, lot: str) -> None:
        self._intake.lot.set(lot, by="plc")

    def trigger(self) -> None:
        self._hub.trigger()

    async def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        """A request from the control socket. An empty one asks for the status."""
        intake, changeover = self._intake, self._changeover
        match request:
            case {"select": int(number)} | {"reload": int(number)}:
                end = await (self._select if "select" in request else self._reload)(number, "command")
                return {"code": end.outcome.value, "cause": end.cause, "version": changeover.in_force.ref.version}
            case {"teach_s": int(seconds)}:
                intake.teach_until(time.monotonic() + seconds if seconds else 0)
            case {"lot": str(label)}:
                try:
                    await asyncio.wrap_future(intake.lot.set(label, by="command"))
                except InputError as error:
                    return {"error": str(error)}
        now, teaching = time.monotonic(), bool(intake.teaching_until)
        return self._reporter.status(now, intake.lot.label, teaching, changeover.rig, self._reload_trouble).fields()

    def _begin(self, change: Coroutine[Any, Any, None]) -> None:
        self._changes.add(task := asyncio.create_task(change))
        task.add_done_callback(self._changes.discard)

    async def _select(self, number: int, by: str) -> Finished:
        """Selecting the recipe in force reads it again."""
        end = await self._change(self._changeover.in_force.settings, number, by)
        if end.cause:
            action = "The old one stays."
            log.error("recipe_refused", recipe=number, by=by, code=end.outcome.value, cause=end.cause, action=action)
        return end

    async def _reload(self, number: int | None, by: str) -> Finished:
        """The line's file, with this recipe or the one in force. It waits for its turn."""
        waiting: list[str] = []
        try:
            fresh = await asyncio.to_thread(read_line, self._config)
            while not self._hub.can_change:
                await asyncio.sleep(_RETRY_S)
            in_force = self._changeover.in_force
            settings, waiting = in_force.settings.reloaded(fresh)
            end = await self._change(settings, number or in_force.ref.number, by)
        except InputError as error:
            end = Finished(Selection.BROKEN, str(error))
        self._reload_trouble = end.cause
        if end.cause:
            log.error("reload_refused", cause=end.cause, action="The old settings stay. Mend it, and reload again.")
        elif waiting:
            self._reload_trouble = f"{', '.join(waiting)} can change only at a restart"
            log.warning("reloaded", needs_restart=waiting, action="Restart the daemon to take up these keys.")
        else:
            log.info("reloaded")
        return end

    async def _change(self, settings: Line, number: int, by: str) -> Finished:
        end: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()
        self._hub.change(settings, number, by, end.set_result)
        return await asyncio.shield(end)  # the change goes on if whoever asked has gone
