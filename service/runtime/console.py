"""Where commands come in, from a PLC or from the command line."""

import asyncio
from collections.abc import Callable
from typing import Any

from service.plc.state import Selection
from service.runtime.changer import Changer
from service.runtime.hub import Hub


class Console:
    def __init__(self, hub: Hub, changer: Changer) -> None:
        self._hub, self._changer = hub, changer
        self._changes: set[asyncio.Task[Any]] = set()

    def offer_number(self, number: int, now: float) -> None:
        if self._hub.tracker:
            self._hub.tracker.offer(number, now)

    def request_recipe(self, number: int, done: Callable[[Selection], None]) -> None:
        async def change() -> None:
            done((await self._changer.select(number, by="plc"))[0])

        self._changes.add(task := asyncio.create_task(change()))
        task.add_done_callback(self._changes.discard)

    def set_offline(self, offline: bool) -> None:
        self._hub.offline = offline

    def trigger(self) -> None:
        self._hub.trigger()

    async def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        outcome, cause = await self._changer.select(int(request["select"]), by="command")
        return {"code": outcome.value, "cause": cause, "version": self._hub.stage.product.ref.version}
