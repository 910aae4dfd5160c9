"""Changing product: a recipe is read, copied, warmed and stored as the choice, and only then judges the next part."""

import asyncio

import structlog

from config.errors import InputError
from config.line import Line
from service.plc.state import Selection
from service.runtime.products import prepare, store_choice
from service.runtime.stage import Stage

log = structlog.get_logger()


class Changer:
    def __init__(self, settings: Line, stage: Stage) -> None:
        self._settings, self._stage, self._busy = settings, stage, False

    async def select(self, number: int, by: str) -> tuple[Selection, str]:
        """The outcome, and why if it was refused. Selecting the recipe in force reads it again."""
        if self._busy or not self._stage.can_change:
            outcome, cause = Selection.BUSY, "the daemon is starting, stopping, or changing product; try again"
        elif number not in self._settings.recipes:
            outcome, cause = Selection.UNKNOWN, f"the line's file had no recipe {number} when the daemon started"
        else:
            self._busy = True
            try:
                outcome, cause = await self._change(number)
            finally:
                self._busy = False
        if cause:
            log.error(
                "recipe_refused", recipe=number, by=by, code=outcome.value, cause=cause, action="The old one stays."
            )
        return outcome, cause

    async def _change(self, number: int) -> tuple[Selection, str]:
        stage, failure = self._stage, Selection.BROKEN
        try:
            product = await asyncio.to_thread(prepare, self._settings, number)
            await stage.warm(product)
            failure = Selection.UNSUITED
            await stage.prepare_camera(product)
            failure = Selection.NOT_STORED
            await asyncio.to_thread(store_choice, self._settings, number)
        except (InputError, OSError) as error:
            stage.switch(stage.product)
            return failure, str(error)
        stage.switch(product)
        return Selection.DONE, ""
