"""A numbered recipe, made ready for the daemon's children, and the stored choice of one."""

from dataclasses import dataclass, replace
from pathlib import Path

from config.line import GenicamSource, Line
from config.recipe import HEADER_FILE, RecipeFiles
from service.ipc.messages import LoadRecipe, OpenSource
from service.records.versions import keep_recipe
from service.runtime.state_dir import write_note
from service.verdict import RecipeRef

_SELECTED_FILE = "selected-recipe"


@dataclass(frozen=True, slots=True)
class PreparedRecipe:
    """A recipe that has been read and copied into state_dir, with the messages that make the children ready for it."""

    ref: RecipeRef
    load: LoadRecipe
    open: OpenSource
    settings: Line  # that come into force with it
    files: RecipeFiles


def prepare(settings: Line, number: int) -> PreparedRecipe:
    """Read a recipe and copy it into state_dir. This waits for the disk, so it is not for the hub's loop."""
    files = RecipeFiles.read(settings.recipes[number])
    header, source = files.header(), settings.source
    if isinstance(source, GenicamSource):
        source = source.for_recipe(header, files.folder / HEADER_FILE)
    load = LoadRecipe(keep_recipe(settings.state_dir, files), files.folder)
    ref = RecipeRef(number, files.version, header.name, tuple(header.blind))
    files = replace(files, model=RecipeFiles.mapped(load.folder).model)  # a design may be large
    return PreparedRecipe(ref, load, OpenSource(source, header, settings.state_dir), settings, files)


def first_number(settings: Line) -> int:
    """The one last selected, while the line's file still lists it; else the lowest."""
    path: Path = settings.state_dir / _SELECTED_FILE
    text = path.read_text(errors="replace").strip() if path.is_file() else ""
    return int(text) if text.isdecimal() and int(text) in settings.recipes else min(settings.recipes)


def store_choice(settings: Line, number: int) -> None:
    write_note(settings.state_dir / _SELECTED_FILE, str(number))
