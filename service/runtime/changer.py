"""Changing product or settings: they are read, copied, warmed and stored, and only then judge the next part."""

import asyncio
from pathlib import Path

import structlog

from config.errors import InputError
from config.line import Line, read_line
from service.plc.state import Selection
from service.runtime.products import prepare, store_choice
from service.runtime.stage import Stage

_RETRY_S = 0.1

log = structlog.get_logger()


class Changer:
    """Each change returns its outcome, and why if it was refused."""

    def __init__(self, config: Path, stage: Stage) -> None:
        self._config, self._stage, self._busy = config, stage, False
        self.reload_trouble = ""  # of the last one

    async def select(self, number: int, by: str) -> tuple[Selection, str]:
        """Selecting the recipe in force reads it again."""
        outcome, cause = await self._change(self._stage.product.settings, number, by)
        if cause:
            action = "The old one stays."
            log.error("recipe_refused", recipe=number, by=by, code=outcome.value, cause=cause, action=action)
        return outcome, cause

    async def reload(self, number: int | None = None, by: str = "reload") -> tuple[Selection, str]:
        """The line's file, with this recipe or the one in force. It waits for its turn."""
        waiting: list[str] = []
        try:
            fresh = await asyncio.to_thread(read_line, self._config)
            while self._busy or not self._stage.can_change:
                await asyncio.sleep(_RETRY_S)
            settings, waiting = self._stage.product.settings.reloaded(fresh)
            outcome, cause = await self._change(settings, number or self._stage.product.ref.number, by)
        except InputError as error:
            outcome, cause = Selection.BROKEN, str(error)
        self.reload_trouble = cause or f"{', '.join(waiting)} can change only at a restart" * bool(waiting)
        if cause:
            log.error("reload_refused", cause=cause, action="The old settings stay. Mend it, and reload again.")
        elif waiting:
            log.warning("reloaded", needs_restart=waiting, action="Restart the daemon to take up these keys.")
        else:
            log.info("reloaded")
        return outcome, cause

    async def _change(self, settings: Line, number: int, by: str) -> tuple[Selection, str]:
        if self._busy or not self._stage.can_change:
            return Selection.BUSY, "the daemon is starting, stopping, or changing product; try again"
        if number not in settings.recipes:
            return Selection.UNKNOWN, f"the line's file, as last loaded, has no recipe {number}"
        stage, failure, self._busy = self._stage, Selection.BROKEN, True
        try:
            product = await asyncio.to_thread(prepare, settings, number)
            await stage.warm(product)
            failure = Selection.UNSUITED
            await stage.prepare_camera(product)
            failure = Selection.NOT_STORED
            await asyncio.to_thread(store_choice, settings, number)
        except (InputError, OSError) as error:
            stage.switch(stage.product, by)
            return failure, str(error)
        finally:
            self._busy = False
        stage.switch(product, by)
        return Selection.DONE, ""
