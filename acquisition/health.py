"""How a source is doing, as acquisition reports it with its progress."""

from dataclasses import dataclass, field
from typing import Literal

Trouble = Literal["sensor_stuck", "lamp_failed", "lamp_drift", "camera_frozen"]


@dataclass(frozen=True, slots=True)
class Health:
    """What is wrong with a source now, and what it has counted."""

    troubles: dict[Trouble, str] = field(default_factory=dict)  # each with its cause
    counters: dict[str, int] = field(default_factory=dict)  # since the source was opened
