"""Changes to a recipe's header that keep its comments and its order."""

import contextlib
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from config.recipe import FORMAT, RecipeFiles, model_digest
from service.inspection.check import within
from service.inspection.recipe import pack_model, read_arrays


@dataclass(slots=True)
class Edit:
    """A change to a recipe that is being made.

    `document` is the header to change. Once the block has ended, `files` holds the result.
    """

    document: Any
    files: RecipeFiles

    def table(self, outer: str, inner: str) -> Any:
        """[outer.inner], which is added if it is not there."""
        if outer not in self.document:
            self.document[outer] = tomlkit.table(is_super_table=True)
        return self.document[outer].setdefault(inner, tomlkit.table())


@contextlib.contextmanager
def editing(files: RecipeFiles) -> Iterator[Edit]:
    yield (edit := Edit(tomlkit.parse(files.toml.decode("utf-8-sig")), files))
    edit.document["format"] = FORMAT
    edit.files = replace(files, toml=tomlkit.dumps(edit.document).encode())


def with_check_of(files: RecipeFiles, other: RecipeFiles, check: str) -> RecipeFiles:
    """With one check's table and model taken from another recipe, and the design that it was taught against."""
    header, own, others = files.header(), read_arrays(files), read_arrays(other)
    arrays = {name: within(name, others if name == check else own) for name in ("part", *header.checks)}
    arrays["print"] = within("print", others) or within("print", own)
    with editing(replace(files, model=pack_model(header, arrays))) as edit:
        edit.document["model"] = model_digest(edit.files.model)
        edit.document["checks"][check].update(other.header().checks[check])
    return edit.files


def with_edits(new: RecipeFiles, as_taught: str, edited: bytes) -> RecipeFiles:
    """Whatever a person changed in the old recipe is changed in the new."""
    document = tomlkit.parse(new.toml)
    _carry(tomlkit.parse(as_taught).unwrap(), tomlkit.parse(edited.decode("utf-8-sig")).unwrap(), document)
    return replace(new, toml=tomlkit.dumps(document).encode())


def _carry(before: dict[str, Any], after: dict[str, Any], onto: MutableMapping[str, Any]) -> None:
    for key in before.keys() - after.keys():
        onto.pop(key, None)
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict) and key in onto:
            _carry(before[key], value, onto[key])
        elif value != before.get(key):
            onto[key] = value
