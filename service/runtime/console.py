"""Where commands come in: from a PLC, the command line, or a signal."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from config.errors import InputError
from service.plc.state import Selection
from service.runtime.changer import Changer
from service.runtime.hub import Hub
from service.runtime.reporter import Reporter


class Console:
    def __init__(self, hub: Hub, changer: Changer, reporter: Reporter) -> None:
        self._hub, self._intake, self._changer, self._reporter = hub, hub.intake, changer, reporter
        self._changes: set[asyncio.Task[Any]] = set()

    def offer_number(self, number: int, now: float) -> None:
        if self._intake.tracker:
            self._intake.tracker.offer(number, now)

    def request_recipe(self, number: int, done: Callable[[Selection], None]) -> None:
        async def change() -> None:
            done((await self._changer.select(number, by="plc"))[0])

        self._begin(change())

    def reload(self) -> None:
        async def change() -> None:
            with self._reporter.reloading():
                await self._changer.reload()

        self._begin(change())

    def set_offline(self, offline: bool) -> None:
        self._intake.offline = offline

    def set_lot(self, lot: str) -> None:
        self._intake.lot.set(lot, by="plc")

    def trigger(self) -> None:
        self._hub.trigger()

    def _begin(self, change: Coroutine[Any, Any, None]) -> None:
        self._changes.add(task := asyncio.create_task(change))
        task.add_done_callback(self._changes.discard)

    async def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        """An empty request asks for the status."""
        stage, intake = self._hub.stage, self._intake
        match request:
            case {"select": int(number)} | {"reload": int(number)}:
                change = self._changer.select if "select" in request else self._changer.reload
                outcome, cause = await change(number, "command")
                return {"code": outcome.value, "cause": cause, "version": stage.product.ref.version}
            case {"teach_s": int(seconds)}:
                intake.teach_until(seconds and time.monotonic() + seconds)
            case {"lot": str(label)}:
                try:
                    await asyncio.wrap_future(intake.lot.set(label, by="command"))
                except InputError as error:
                    return {"error": str(error)}
        own = {"lot": intake.lot.label, "teaching": bool(intake.teaching_until), "rig": stage.rig.model_dump()}
        return self._reporter.status(time.monotonic()) | own | {"reload_trouble": self._changer.reload_trouble}
