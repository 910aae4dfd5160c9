"""A recipe's folder and its header. Each check validates its own table. docs/recipe.md describes each key."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from config.errors import InputError
from config.files import Table, parse_toml, read_bytes, validate

FORMAT = 1
HEADER_FILE, MODEL_FILE = "recipe.toml", "model.npz"
LESSON_FILE, REPORT_FILE, GOLDEN_FILE = "lesson.json", "report.html", "golden.jpg"
GOLDEN_PX = 2048

Product = Literal["tile", "slate"]
Method = Literal["learned", "paper"]
Layout = Literal["belt", "frame"]
Encoding = Literal["srgb", "linear"]
Nodes = list[tuple[str, bool | int | float | str]]


class CameraOverrides(Table):
    """Products differ in brightness and size."""

    nodes: Nodes = Field(default_factory=list)
    part_rows: PositiveInt | None = None
    min_part_rows: PositiveInt | None = None
    max_part_rows: PositiveInt | None = None


class Header(Table):
    format: int = FORMAT
    name: str
    product: Product
    method: Method
    layout: Layout
    encoding: Encoding = "srgb"
    mm_per_px: tuple[PositiveFloat, PositiveFloat] | None = None
    false_reject: float = Field(gt=0, lt=0.5)
    model: str = ""  # the hash of the model that belongs to these limits
    part: dict[str, Any] = Field(default_factory=dict)
    checks: dict[str, dict[str, Any]] = Field(default_factory=dict)
    camera: CameraOverrides = CameraOverrides()
    grades: dict[str, Any] = Field(default_factory=dict)
    skip: list[Any] = Field(default_factory=list)

    @property
    def scale(self) -> tuple[float, float]:
        """From pixels to the recipe's unit of length, across and along."""
        return self.mm_per_px or (1.0, 1.0)


@dataclass(frozen=True, slots=True)
class RecipeFiles:
    """The bytes of a recipe, read once, so that its version is that of what is used."""

    folder: Path
    toml: bytes
    model: bytes
    extras: Mapping[str, bytes | Path | None] = field(default_factory=dict)  # beside them; None takes a file away

    @classmethod
    def read(cls, folder: Path) -> "RecipeFiles":
        if not (folder / HEADER_FILE).is_file():
            raise InputError(f"{folder}: is not a recipe, which is a folder with {HEADER_FILE}; make one with train")
        return cls(folder, read_bytes(folder / HEADER_FILE), read_bytes(folder / MODEL_FILE))

    @property
    def version(self) -> str:
        return hashlib.sha256(hashlib.sha256(self.toml).digest() + self.model).hexdigest()[:12]

    def with_papers(self) -> "RecipeFiles":
        """With what its folder holds about this version, for a copy."""
        papers = (self.folder / name for name in (LESSON_FILE, REPORT_FILE, GOLDEN_FILE))
        return replace(self, extras={path.name: path if os.access(path, os.R_OK) else None for path in papers})

    def header(self) -> Header:
        path = self.folder / HEADER_FILE
        table = parse_toml(self.toml, path)
        if table.get("format") != FORMAT:
            found = table.get("format", "missing")
            raise InputError(f"{path}: format: is {found}, and this tilegate reads {FORMAT}; upgrade or teach again")
        return validate(Header, table, path)

    def write(self, folder: Path) -> None:
        """Build the recipe beside `folder` and rename it into place, so that half of one is never there.

        Whatever else an earlier recipe's folder holds is kept.
        """
        folder = folder.resolve()
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".tilegate-", dir=folder.parent) as scratch:
                new, old = Path(scratch, "new"), Path(scratch, "old")
                shutil.copytree(folder, new, symlinks=True) if folder.exists() else new.mkdir()
                for name, content in {HEADER_FILE: self.toml, MODEL_FILE: self.model, **self.extras}.items():
                    (new / name).unlink(missing_ok=True)
                    if content is not None:
                        (new / name).parent.mkdir(exist_ok=True)
                        write_durably(new / name, content.read_bytes() if isinstance(content, Path) else content)
                try:
                    if folder.exists():
                        folder.rename(old)
                    new.rename(folder)
                finally:
                    if old.exists() and not folder.exists():
                        old.rename(folder)
        except OSError as error:
            raise InputError(f"{folder}: the recipe cannot be written: {error.strerror or error}") from None


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file so that a power cut leaves either the old content or the new."""
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        with contextlib.suppress(OSError):  # whoever could read the old one can read the new
            os.fchmod(file.fileno(), (old := path.stat()).st_mode)
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
