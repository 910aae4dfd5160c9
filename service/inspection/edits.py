"""Changes to a recipe's header that keep its comments and its order."""

from collections.abc import Iterable, MutableMapping
from dataclasses import replace
from typing import Any

import numpy as np
import tomlkit

from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.limits import tidy
from service.inspection.recipe import load_recipe

_MOST_EASING = 3  # times the limit: a part beyond it is no borderline case
_ROOM = 0.97  # the score that an accepted part is brought to
_ROUNDS = 4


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


def eased(files: RecipeFiles, scans: Iterable[tuple[str, np.ndarray]]) -> tuple[RecipeFiles, list[str]]:
    """With each sensitivity lowered just enough to pass these named scans, and a sentence on each that was."""
    document: Any = tomlkit.parse(files.toml.decode("utf-8-sig"))
    first = {name: float(table.get("sensitivity", 1)) for name, table in document["checks"].items()}
    now, recipe = dict(first), load_recipe(files)
    for name, scan in scans:
        for rounds_left in range(_ROUNDS, -1, -1):
            if (judgement := inspect(scan, recipe)).passed:
                break
            over = {check: result.score for check, result in judgement.checks.items() if result.score > 1}
            now |= {check: tidy(now[check] * _ROOM / score) for check, score in over.items()}
            if not (rounds_left and over) or any(first[check] > _MOST_EASING * now[check] / _ROOM for check in over):
                cure = (
                    "accept five or more as a --shade-class" if "shade" in over else "allow such marks under [grades]"
                )
                raise InputError(f"{name} is too far from the good parts ({judgement.explanation}); {cure}")
            for check in over:
                document["checks"][check]["sensitivity"] = now[check]
            recipe = load_recipe(files := replace(files, toml=tomlkit.dumps(document).encode()))
    lowered = (check for check in first if now[check] != first[check])
    return files, [f"The sensitivity of {check} goes from {first[check]:g} to {now[check]:g}." for check in lowered]
