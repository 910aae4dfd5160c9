"""Changing product: a recipe is read, copied, warmed and stored as the choice, and only then judges the next part."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import structlog

from config.errors import InputError
from config.line import GenicamSource, Line
from config.recipe import HEADER_FILE, RecipeFiles, write_durably
from service.plc.state import Selection
from service.runtime.messages import LoadRecipe, OpenSource
from service.runtime.state_dir import keep_recipe
from service.verdict import RecipeRef

_SELECTED_FILE = "selected-recipe"

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Product:
    ref: RecipeRef
    load: LoadRecipe
    open: OpenSource


class Stage(Protocol):
    """The hub's part in a change. Each step raises InputError if the product cannot run."""

    product: Product

    def can_change(self) -> bool: ...
    async def warm(self, product: Product) -> None: ...
    async def prepare_camera(self, product: Product) -> None: ...
    def switch(self, product: Product) -> None: ...


def prepare(settings: Line, number: int) -> Product:
    """It reads and writes the disk."""
    files = RecipeFiles.read(settings.recipes[number])
    header, source = files.header(), settings.source
    if isinstance(source, GenicamSource):
        source = source.for_recipe(header, files.folder / HEADER_FILE)
    load = LoadRecipe(keep_recipe(settings.state_dir, files), files.folder)
    return Product(RecipeRef(number, files.version), load, OpenSource(source, header))


def first_number(settings: Line) -> int:
    """The one last selected, while the line's file still lists it; else the lowest."""
    path: Path = settings.state_dir / _SELECTED_FILE
    text = path.read_text(errors="replace").strip() if path.is_file() else ""
    return int(text) if text.isdecimal() and int(text) in settings.recipes else min(settings.recipes)


class Changer:
    def __init__(self, settings: Line, stage: Stage) -> None:
        self._settings, self._stage, self._busy = settings, stage, False

    async def select(self, number: int, by: str) -> tuple[Selection, str]:
        """The outcome, and why if it was refused. Selecting the recipe in force reads it again."""
        if self._busy or not self._stage.can_change():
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
            await asyncio.to_thread(write_durably, self._settings.state_dir / _SELECTED_FILE, b"%d\n" % number)
        except (InputError, OSError) as error:
            stage.switch(stage.product)
            return failure, str(error)
        stage.switch(product)
        return Selection.DONE, ""
