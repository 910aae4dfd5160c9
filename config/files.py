"""Reading a TOML file into a model, with errors that name the file and the key."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from config.errors import InputError


class Table(BaseModel):
    """A TOML table. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def parse_toml(content: bytes, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it again with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write paths with / and not \\" if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(f"{path}: is not valid TOML: {error}{hint}") from None


def validate[AnyTable: Table](
    model: type[AnyTable], table: dict[str, Any], path: Path, within: tuple[str, ...] = ()
) -> AnyTable:
    """`within` is the table's place in the file. Relative paths start at the file."""
    try:
        return model.model_validate(table, context=path.absolute().parent)
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        key = ".".join((*within, *_keys(error["loc"], table)))
        raise InputError(f"{path}: {key + ': ' if key else ''}{_explain(error, model)}") from None


def _keys(location: tuple[int | str, ...], table: Any) -> list[str]:
    """Pydantic's location, less the union tags that it puts between the keys."""
    keys = []
    for place, step in enumerate(location, 1):
        if isinstance(table, list) and isinstance(step, int) and step < len(table):
            keys.append(str(step + 1))
            table = table[step]
        elif isinstance(table, dict) and (step in table or (place == len(location) and step != "[key]")):
            keys.append(str(step))
            table = table.get(step)
    return keys


def _explain(error: Any, model: type[Table]) -> str:
    match error["type"]:
        case "extra_forbidden":
            schema = model.model_json_schema()
            known = {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}
            near = difflib.get_close_matches(str(error["loc"][-1]), known - {error["loc"][-1]}, 1)
            return (
                f"unknown key; did you mean {near[0]}?"
                if near
                else "unknown key; check its spelling, and the table that it is in"
            )
        case "list_type" if isinstance(error["input"], dict):
            return "needs double brackets, as in [[name]]"
        case "missing":
            return "is missing"
        case "union_tag_not_found":
            return f"needs the key {error['ctx']['discriminator']}"
        case "union_tag_invalid":
            return "{discriminator} must be one of {expected_tags}, not '{tag}'".format(**error["ctx"])
        case "value_error":
            return str(error["ctx"]["error"])
    return f"{error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r}"
