"""What every source yields. Times are seconds on the monotonic clock."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from acquisition.health import Health
from config.rig import Rig


@dataclass(frozen=True, slots=True)
class Rows:
    """Consecutive rows. They belong to the receiver: the source never changes them again."""

    pixels: np.ndarray
    sensor: np.ndarray  # bool, one a row: the proximity sensor sees a part
    last_row_at: float
    ends_part: bool = False  # a triggered part ends here, whatever the sensor says next
    lost: str = ""  # why these are only stand-ins for rows that never came
    on_time: bool = True  # False if `last_row_at` is only the earliest that they can have come


@dataclass(frozen=True, slots=True)
class Framing:
    """How the sensor's signal marks out a scan, in rows."""

    before: int = 0
    after: int = 0
    offset: int = 0  # from the sensor to the scan line
    debounce: int = 0  # a change of the signal counts once it has lasted this long
    shortest: int = 0
    longest: int | None = None


class Source(ABC):
    """Where rows come from: a camera, a folder of images, or the simulator."""

    framing = Framing()
    rig = Rig()

    @abstractmethod
    def start(self, parts_so_far: int) -> None:
        """Begin. A source that is played carries on from the part that the line has reached."""

    @abstractmethod
    def read(self) -> Rows | None:
        """What comes next, or None after some milliseconds with nothing."""

    @abstractmethod
    def close(self) -> None: ...

    def finish(self, pixels: np.ndarray, first_row: int) -> np.ndarray:
        """What can be done only to a whole scan. Raises Unlit."""
        return pixels

    def read_up_to(self) -> float:
        """All rows that came before this time have been read."""
        return time.monotonic()

    def trigger(self) -> None:  # noqa: B027
        """Start a part now, if the source is one that can be told to."""

    def health(self) -> Health:
        return Health()


class SourceDown(Exception):
    """The source cannot deliver now, and may again: a camera that is off, or a pulled cable."""


class Unlit(Exception):
    """The scan was taken without light."""
