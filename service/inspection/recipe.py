"""A recipe in memory, and its two files."""

import io
import json
import math
import mmap
import struct
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import tomlkit

from config.errors import InputError
from config.files import Table, validate
from config.recipe import HEADER_FILE, MODEL_FILE, Content, Header, RecipeFiles, model_digest
from service.inspection.check import Arrays, Check, prefixed, within
from service.inspection.checks import CHECKS
from service.inspection.finder import Finder, finder_type, warm_finder
from service.inspection.focus import FocusSettings
from service.inspection.grading import Grading
from service.inspection.print.design import Design, PrintSettings, warm_design
from service.inspection.print.format_1 import migrated

_TAUGHT_KEYS = {"product", "method", "layout", "encoding", "mm_per_px"}  # of the header: the model depends on them

_PADDING_FIELD = 0xD935  # as zipalign numbers it
_GRADING_HINT = """
# Any defect rejects, unless a table like this allows its kind: spot, line, patch, "edge chip", corner, hole or size.
# [grades.spot]
# ignore = { size = 1.0, count = 3 }
# second = { size = 3.0, count = 2 }

# Defects within a zone are not counted. It is given as shares of the part, from its left and its leading edge.
# [[skip]]
# across = [0.0, 1.0]
# along = [0.0, 0.1]
"""


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that `inspect` needs for one product: its header, its finder, its checks and its grades."""

    header: Header
    version: str
    finder: Finder
    checks: dict[str, Check]
    grading: Grading
    focus: FocusSettings | None = None


def load_recipe(files: RecipeFiles) -> Recipe:
    """The recipe, with its kernels compiled and its arrays tried out."""
    header, path = files.header(), files.folder / HEADER_FILE
    if not header.checks:
        raise InputError(f"{path}: checks: none is on, so nothing could pass")
    arrays, checks = read_arrays(files), {}
    if header.model != model_digest(files.model):
        raise InputError(f"{files.folder}: {MODEL_FILE} belongs to another recipe; copy both files together")
    for key, taught in json.loads(arrays["header"].item()).items():
        if header.model_dump(mode="json")[key] != taught:
            raise InputError(f"{path}: {key}: was {taught or 'not set'} when taught; teach again to change it")
    grading = validate(Grading, {"grades": header.grades, "skip": header.skip}, path)
    for name, table in header.checks.items():
        if name not in CHECKS:
            raise InputError(f"{path}: checks.{name}: unknown check; there are {', '.join(CHECKS)}")
        kind = CHECKS[name]
        if kind.needs_belt and header.layout != "belt":
            raise InputError(f"{path}: checks.{name}: needs parts on a belt; remove it, or teach again")
        settings = validate(kind.settings_type(header), table, path, ("checks", name))
        try:
            checks[name] = kind(header, settings, within(name, arrays))
            checks[name].warm()
        except KeyError:
            raise InputError(f"{path}: checks.{name}: {MODEL_FILE} was not taught for this; teach again") from None
        except ValueError as error:
            raise InputError(f"{path}: checks.{name}: {error}") from None
    finder = load_finder(files, arrays)
    if finder.design:
        warm_design()
    if header.layout == "belt":
        warm_finder()
    focus = None if header.focus is None else validate(FocusSettings, header.focus, path, ("focus",))
    return Recipe(header, files.version, finder, checks, grading, focus)


def load_finder(files: RecipeFiles, arrays: Arrays) -> Finder:
    header, path = files.header(), files.folder / HEADER_FILE
    try:
        finder = Finder.load(
            header, validate(finder_type(header), header.part, path, ("part",)), within("part", arrays)
        )
    except ValueError as error:
        raise InputError(f"{path}: part.{error}") from None
    settings, own = validate(PrintSettings, header.print, path, ("print",)), within("print", arrays)
    return replace(finder, design=Design.load(settings, own)) if own else finder


def read_arrays(files: RecipeFiles) -> Arrays:
    """Those that are stored as they are, as a design is, are not copied: they are views of the model's bytes."""
    arrays = {}
    try:
        stream: Any = files.model if isinstance(files.model, mmap.mmap) else io.BytesIO(files.model)
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                with archive.open(member) as content:
                    if member.compress_type == zipfile.ZIP_STORED:
                        array = _view(files.model, member, content)
                    else:
                        array = np.load(content, allow_pickle=False)
                arrays[member.filename.removesuffix(".npy")] = array
        return migrated(arrays, json.loads(arrays["header"].item())["encoding"])
    except Exception:  # a damaged archive fails in zipfile, zlib or NumPy, which share no error
        raise InputError(f"{files.folder / MODEL_FILE}: is damaged; copy it again, or teach again") from None


def _view(model: Content, member: zipfile.ZipInfo, content: IO[bytes]) -> np.ndarray:
    np.lib.format.read_magic(content)
    shape, _, dtype = np.lib.format.read_array_header_1_0(content)
    local_header = struct.Struct("<26xHH")  # it ends with the lengths of the name and of the extra field
    start = member.header_offset + local_header.size + sum(local_header.unpack_from(model, member.header_offset))
    return np.frombuffer(model, dtype, math.prod(shape), start + content.tell()).reshape(shape)


def pack_model(header: Header, checks: dict[str, Arrays]) -> bytes:
    """Teaching twice from the same parts gives the same bytes, and so the same version."""
    arrays = {key: array for name, own in checks.items() for key, array in prefixed(name, own).items()}
    arrays["header"] = np.array(header.model_dump_json(include=_TAUGHT_KEYS))
    model = io.BytesIO()
    with zipfile.ZipFile(model, "w") as archive:  # np.savez would stamp each member with the time
        for key, array in arrays.items():
            member = zipfile.ZipInfo(f"{key}.npy")
            member.compress_type = zipfile.ZIP_STORED if key.startswith("print.") else zipfile.ZIP_DEFLATED
            # Padding, so that a view of it is aligned. Before it come 30 bytes, the name, and 20 for large files.
            padding = -(model.tell() + 30 + len(member.filename) + 20 + 4) % 64
            member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=True) as content:
                np.save(content, np.asarray(array, order="C"), allow_pickle=False)
    return model.getvalue()


def header_text(header: Header, model: bytes, tables: dict[str, Table | None], checks: dict[str, Table]) -> bytes:
    """A new recipe.toml."""
    document = tomlkit.document()
    document.add(tomlkit.comment("A tilegate recipe. A score of 1.0 is at a limit below; edit them to suit the plant."))
    keys = _TAUGHT_KEYS | {"format", "name", "false_reject"}
    document.update(header.model_dump(mode="json", include=keys, exclude_none=True))
    document["model"] = model_digest(model)
    if header.blind:
        document["blind"] = blind = tomlkit.item(header.blind)
        blind.comment("its proof missed these plain faults, so parts that have them may pass")
    document.update({name: _commented(table) for name, table in tables.items() if table})
    document["checks"] = tomlkit.table(is_super_table=True)
    for name, settings in checks.items():
        document["checks"][name] = _commented(settings)
    return (tomlkit.dumps(document) + _GRADING_HINT).encode(errors="replace")


def _commented(settings: Table) -> tomlkit.items.Table:
    """A key that is not set appears as a comment, if it has an example."""
    table, values = tomlkit.table(), settings.model_dump(mode="json", exclude_none=True)
    for key, field in type(settings).model_fields.items():
        if key in values:
            table[key] = item = tomlkit.item(values[key])
            if field.description:
                item.comment(field.description)
        elif field.examples:
            table.add(tomlkit.comment(f"{key} = {field.examples[0]} # {field.description}"))
    return table
