"""A recipe's folder and its header. Each check validates its own table. docs/recipe.md describes each key."""

import contextlib
import hashlib
import mmap
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from config.errors import InputError
from config.files import Table, parse_toml, read_bytes, validate
from config.products import Product
from config.writing import commit_draft, draft_of, make_folder, write_draft

FORMAT = 2  # it has every key of format 1, with the same meaning
HEADER_FILE, MODEL_FILE = "recipe.toml", "model.npz"
TRAINING_FILE, REPORT_FILE, GOLDEN_FILE = "lesson.json", "report.html", "golden.jpg"
GOLDEN_PX = 2048

Method = Literal["learned", "paper"]
Layout = Literal["belt", "frame"]
Encoding = Literal["srgb", "linear"]
PlainFault = Literal["crack", "spot", "edge chip", "corner", "size", "shade"]
Content = bytes | mmap.mmap
Nodes = list[tuple[str, bool | int | float | str]]


class CameraOverrides(Table):
    """The [camera] table of a recipe.

    Products differ in brightness and size.
    """

    nodes: Nodes = Field(default_factory=list)
    part_rows: PositiveInt | None = None
    min_part_rows: PositiveInt | None = None
    max_part_rows: PositiveInt | None = None


class Header(Table):
    """The content of recipe.toml. The tables of the checks are validated when the recipe is loaded."""

    format: int = FORMAT
    name: str
    product: Product
    method: Method
    layout: Layout
    encoding: Encoding = "srgb"
    mm_per_px: tuple[PositiveFloat, PositiveFloat] | None = None
    false_reject: float = Field(gt=0, lt=0.5)
    model: str = ""  # the hash of the model that belongs to these limits
    blind: list[PlainFault] = Field(default_factory=list)  # what its proof missed
    part: dict[str, Any] = Field(default_factory=dict)
    print: dict[str, Any] = Field(default_factory=dict)
    focus: dict[str, Any] | None = None
    first_limits: dict[str, dict[str, float]] = Field(default_factory=dict)  # by check: those that accept has loosened
    checks: dict[str, dict[str, Any]] = Field(default_factory=dict)
    camera: CameraOverrides = CameraOverrides()
    grades: dict[str, Any] = Field(default_factory=dict)
    skip: list[Any] = Field(default_factory=list)

    @property
    def scale(self) -> tuple[float, float]:
        """From pixels to the recipe's unit of length, across and along."""
        return self.mm_per_px or (1.0, 1.0)


def model_digest(model: Content) -> str:
    return hashlib.sha256(model).hexdigest()[:12]


@dataclass(frozen=True)
class RecipeFiles:
    """The bytes of a recipe, read once, so that its version is that of what is used."""

    folder: Path
    toml: bytes
    model: Content
    extras: Mapping[str, bytes | Path | None] = field(default_factory=dict)  # beside them; None takes a file away

    @classmethod
    def read(cls, folder: Path) -> RecipeFiles:
        if not (folder / HEADER_FILE).is_file():
            raise InputError(f"{folder}: is not a recipe, which is a folder with {HEADER_FILE}; make one with train")
        toml = read_bytes(folder / HEADER_FILE)
        return cls(folder, toml, read_bytes(_model_path(folder, toml)))

    @classmethod
    def mapped(cls, folder: Path) -> RecipeFiles:
        """For a copy that nobody edits. All the processes that map its model share one copy of it in memory."""
        toml = read_bytes(folder / HEADER_FILE)
        try:
            with (path := _model_path(folder, toml)).open("rb") as file:
                return cls(folder, toml, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
        except OSError, ValueError:
            raise InputError(f"{path}: cannot be read") from None

    @cached_property
    def version(self) -> str:
        digest = hashlib.sha256(hashlib.sha256(self.toml).digest())
        digest.update(self.model)
        return digest.hexdigest()[:12]

    def with_sidecar_files(self) -> RecipeFiles:
        """With what its folder holds about this version, for a copy."""
        papers = (self.folder / name for name in (TRAINING_FILE, REPORT_FILE, GOLDEN_FILE))
        return replace(self, extras={path.name: path if os.access(path, os.R_OK) else None for path in papers})

    def header(self) -> Header:
        path = self.folder / HEADER_FILE
        table = parse_toml(self.toml, path)
        if (found := table.get("format", "missing")) not in range(1, FORMAT + 1):
            cure = "upgrade or teach again"
            raise InputError(f"{path}: format: is {found}, and this tilegate reads up to {FORMAT}; {cure}")
        return validate(Header, table, path)

    def write(self, folder: Path, like: Path | None = None) -> None:
        """A kill at any moment leaves the old recipe or the new, and whatever else its folder holds is kept.

        Files keep their owner and mode. A new folder gets those of the folder `like`, if that is given.
        """
        folder = folder.resolve()
        try:
            if folder.exists() and any(folder.iterdir()):
                return self._replace_in(folder, folder / HEADER_FILE if (folder / HEADER_FILE).exists() else folder)
            make_folder(folder.parent, like)
            with tempfile.TemporaryDirectory(prefix=".tilegate-", dir=folder.parent) as scratch:
                make_folder(new := Path(scratch, "new"), model := folder if folder.exists() else like)
                self._replace_in(new, model)
                new.rename(folder)
        except OSError as error:
            raise InputError(f"{folder}: the recipe cannot be written: {error.strerror or error}") from None

    def _replace_in(self, folder: Path, like: Path | None) -> None:
        """All files are drafted first. Renaming the header then commits them, since `read` finds the drafted model."""
        if (folder / HEADER_FILE).exists() and _model_path(folder, read_bytes(folder / HEADER_FILE)).name != MODEL_FILE:
            commit_draft(folder / MODEL_FILE)
        contents: dict[str, Content | Path | None] = {HEADER_FILE: self.toml, MODEL_FILE: self.model, **self.extras}
        drafted = [folder / name for name, content in contents.items() if content is not None]
        try:
            for name, content in contents.items():
                if content is not None:
                    make_folder((folder / name).parent, like and folder)
                    write_draft(folder / name, content.read_bytes() if isinstance(content, Path) else content, like)
        except BaseException:
            for path in drafted:
                draft_of(path).unlink(missing_ok=True)
            raise
        for path in drafted:
            commit_draft(path)
        for name in contents.keys() - {str(path.relative_to(folder)) for path in drafted}:
            (folder / name).unlink(missing_ok=True)


def _model_path(folder: Path, toml: bytes) -> Path:
    """The draft, if whoever wrote this header was killed before the model was renamed."""
    draft = draft_of(folder / MODEL_FILE)
    with contextlib.suppress(OSError):
        if model_digest(draft.read_bytes()).encode() in toml:
            return draft
    return folder / MODEL_FILE
