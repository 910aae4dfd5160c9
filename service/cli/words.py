"""Words that several commands use."""

from collections.abc import Mapping
from typing import Any


def span(seconds: float) -> str:
    for size, unit in (86_400, "days"), (3600, "h"), (60, "min"):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def classes_of(fields: Mapping[str, Any]) -> list[str]:
    """The shade class and the calibre class of a part, where it has them."""
    return [f"{key.replace('_', ' ')} {fields[key]}" for key in ("shade_class", "calibre_class") if fields[key]]
