"""Loosening a recipe so that it passes some parts: only the limits that they exceed, and only as far as they need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from config.checks import SHADE_CHECK
from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.checks import CHECKS
from service.inspection.inspect import inspect
from service.inspection.limits import tidy
from service.inspection.recipe import load_recipe
from service.inspection.training.edits import editing

MOST_LOOSENING = 3  # times a limit as first taught: a part beyond that is no borderline case
_ROOM = 0.97  # of a loosened limit, that the part takes
_HALVINGS = 7

Key = tuple[str, str]  # a check, and a limit in its table


@dataclass(frozen=True, slots=True)
class _Limit:
    """A limit's room is how far it lies from the value at which a part scores 0."""

    value: float
    first: float
    origin: float
    sensitivity: float

    @property
    def most(self) -> float:
        """The factor by which its room may still grow. A lowered sensitivity has used up some of that."""
        room, first = (max(abs(each - self.origin), 1e-9) for each in (self.value, self.first))
        return max(MOST_LOOSENING * first * self.sensitivity / room, 1)

    def times(self, factor: float) -> float:
        return tidy(self.origin + (self.value - self.origin) * factor)


def loosened(
    files: RecipeFiles, as_taught: Mapping[str, Mapping[str, Any]], scans: Mapping[str, Callable[[], np.ndarray]]
) -> RecipeFiles:
    """`as_taught` is each check's table before any edit, where that is known. `scans` are by name."""
    limits, factors = _limits(files, as_taught), dict[Key, float]()

    def changed(factors: dict[Key, float]) -> RecipeFiles:
        with editing(files) as edit:
            for (check, key), factor in factors.items():
                if factor > 1:
                    edit.document["checks"][check][key] = limits[check, key].times(factor)
                    edit.table("first_limits", check).setdefault(key, limits[check, key].first)
        return edit.files if factors else files

    recipe = load_recipe(files)
    for name in sorted(scans, key=lambda name: -(inspect(scans[name](), recipe).score or np.inf)):
        scan = scans[name]()
        if (judgement := inspect(scan, recipe)).passed:
            continue
        over = [reason.label for reason in judgement.reasons]

        def passes(factors: dict[Key, float], scan: np.ndarray = scan) -> bool:
            return inspect(scan, load_recipe(changed(factors))).passed

        widest = {key: limit.most for key, limit in limits.items() if key[0] in over}
        if not passes(factors | widest):
            cure = (
                "accept five or more as a --shade-class" if over == [SHADE_CHECK] else "allow such marks under [grades]"
            )
            raise InputError(
                f"{name} is too far from the good parts ({judgement.explanation}), and no limit goes beyond "
                f"{MOST_LOOSENING} times what was first taught; {cure}, or teach again"
            )
        factors = _least_factors(factors, widest, passes)
        recipe = load_recipe(changed(factors))
    return changed(factors)


def _limits(files: RecipeFiles, as_taught: Mapping[str, Mapping[str, Any]]) -> dict[Key, _Limit]:
    header, limits = files.header(), {}
    for name, table in header.checks.items():
        check = CHECKS[name]
        settings = check.settings_type(header).model_validate(table).model_dump(exclude_none=True)
        first = settings | dict(as_taught.get(name, {})) | header.first_limits.get(name, {})
        for key in check.limits:
            if not isinstance(settings.get(key), float) or not settings[key]:  # a stated percentage is the plant's own
                continue
            first[key] = first[key] if isinstance(first[key], int | float) else settings[key]
            limits[name, key] = _Limit(settings[key], first[key], check.origin(key, settings), settings["sensitivity"])
    return limits


def _least_factors(
    present: dict[Key, float], widest: dict[Key, float], passes: Callable[[dict[Key, float]], bool]
) -> dict[Key, float]:
    """From `widest`, at which the part passes, each limit in turn is drawn in as far as the part allows."""
    factors = present | widest
    for key, most in widest.items():
        low, high = present.get(key, 1.0), most
        if passes(factors | {key: low}):
            factors[key] = low
            continue
        for _ in range(_HALVINGS):
            middle = (low * high) ** 0.5
            low, high = (low, middle) if passes(factors | {key: middle}) else (middle, high)
        factors[key] = min(high / _ROOM, most)
    return factors


def limit_changes(old: RecipeFiles, new: RecipeFiles) -> list[str]:
    """A line for each limit of the checks that differ, with its value before and after."""
    before, after = _limits(old, {}), _limits(new, {})
    differing = {key[0] for key in after if key not in before or before[key].value != after[key].value}
    lines = []
    for (check, key), limit in after.items():
        if check in differing and (was := before.get((check, key))):
            change = (
                f"stays {was.value:g}" if was.value == limit.value else f"goes from {was.value:g} to {limit.value:g}"
            )
            lines.append(f"checks.{check}.{key} {change}")
    return lines
