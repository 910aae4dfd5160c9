"""What every source yields. Times are seconds on the monotonic clock."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True, slots=True)
class Rows:
    """Consecutive rows. They belong to the receiver: the source never changes them again."""

    pixels: np.ndarray
    sensor: np.ndarray  # bool, one a row: the proximity sensor sees a part
    last_row_at: float
    ends_part: bool = False  # a triggered frame ends here, whatever the sensor says next


@dataclass(frozen=True, slots=True)
class Gap:
    """Rows that never came."""

    at: float
    cause: str
    parts: int = 0  # how many triggered frames went with them


class Source(Protocol):
    margin_rows: int  # kept before and after the sensor's signal
    max_part_rows: int | None

    def start(self, parts_so_far: int) -> None:
        """Begin. A source that is played carries on from the part that the line has reached."""

    def read(self) -> Rows | Gap | None:
        """What comes next, or None after some milliseconds with nothing."""

    def close(self) -> None: ...


class SourceDown(Exception):
    """The source cannot deliver now, and may again: a camera that is off, or a pulled cable."""
