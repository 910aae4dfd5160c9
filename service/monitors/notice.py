"""What a monitor has to say."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Notice:
    """An event for the log. One that is named for an alarm raises that alarm, or clears it."""

    event: str
    warning: bool
    fields: dict[str, Any]
