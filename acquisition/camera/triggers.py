"""The ways in which a line is wired: each turns frames into rows with the sensor's signal."""

import time
from abc import ABC, abstractmethod

import numpy as np

from acquisition.assembler import Debouncer
from acquisition.camera.frames import SENSOR_NODE, Frame
from acquisition.camera.presence import Presence
from acquisition.rows import Framing, Rows, SourceDown
from config.errors import InputError
from config.line import GenicamSource

_LEAST_PAUSE_S, _FIRST_PAUSE_S = 0.05, 0.3
_SEEN_DEBOUNCE, _SEEN_MARGIN = 4, 32
_COLUMNS_PER_MARGIN_ROW = 48  # a corner that comes first is not seen until it is some way in
_UNSENSED_PARTS = 3


class Trigger(ABC):
    """A way to tell which of a camera's rows hold a part. There is one subclass for each value of `trigger`."""

    trouble = ""  # with the sensor

    def __init__(self, settings: GenicamSource, height: int, columns: slice) -> None:
        self._settings, self._height, self._columns = settings, height, columns
        self._presence = Presence(settings.part_contrast, columns.stop - columns.start, settings.max_part_rows)

    @abstractmethod
    def framing(self) -> Framing: ...

    @abstractmethod
    def rows(self, frame: Frame) -> Rows: ...

    def idle(self) -> Rows | None:
        """Called while no frame comes."""
        return None

    def _whole(self, frame: Frame) -> tuple[np.ndarray, str]:
        """The frame's pixels; or stand-ins, and why."""
        if frame.pixels is not None and len(frame.pixels) == self._height:
            return frame.pixels, ""
        short = frame.pixels is not None and f"a frame came with {len(frame.pixels)} of its {self._height} rows"
        return np.empty((self._height, 0), np.uint8), short or frame.cause

    def _free_running(self, margin: int, debounce: int, offset: int = 0) -> Framing:
        settings = self._settings
        margins = margin if settings.margin_rows is None else settings.margin_rows
        before, after = (margins, margins) if isinstance(margins, int) else margins
        debounce = debounce if settings.debounce_rows is None else settings.debounce_rows
        return Framing(max(before, 1), after, offset, debounce, settings.min_part_rows, settings.max_part_rows)

    def _part_in_rows(self, pixels: np.ndarray) -> np.ndarray:
        return self._presence.in_rows(pixels[:, self._columns])


class FixedLength(Trigger):
    """The trigger `frame`.

    The sensor starts a frame, or a burst of them.
    """

    _done = 0  # frames of this part

    def framing(self) -> Framing:
        if (self._settings.part_rows or 0) % self._height:
            raise InputError(f"source.part_rows: must be a multiple of the camera's Height, {self._height}")
        return Framing()

    def rows(self, frame: Frame) -> Rows:
        pixels, lost = self._whole(frame)
        cut_short = bool(lost) and frame.pixels is not None
        self._done = 0 if cut_short else (self._done + 1) % ((self._settings.part_rows or self._height) // self._height)
        return Rows(pixels, np.ones(len(pixels), bool), frame.at, self._done == 0, lost)


class WhileActive(Trigger):
    """The trigger `active`.

    The camera runs while the sensor is on. A short frame ends the part, or a pause if its last frame was full.
    """

    _open_at: float | None = None
    _pause_s = _FIRST_PAUSE_S

    def framing(self) -> Framing:
        return Framing(shortest=self._settings.min_part_rows, longest=self._settings.max_part_rows)

    def rows(self, frame: Frame) -> Rows:
        pixels, lost = self._whole(frame) if frame.pixels is None else (frame.pixels, "")
        ends = len(pixels) < self._height or frame.sensor is False
        if self._open_at is not None and not ends:
            self._pause_s = max(3 * (frame.at - self._open_at), _LEAST_PAUSE_S, 0.8 * self._pause_s)
        self._open_at = None if ends else frame.at
        if frame.sensor:  # the camera says that the part goes on, so a pause is the belt standing still
            self._open_at = None
        return Rows(pixels, np.ones(len(pixels), bool), frame.at, ends, lost)

    def idle(self) -> Rows | None:
        if self._open_at is None or time.monotonic() - self._open_at < self._pause_s:
            return None
        at, self._open_at = self._open_at, None
        return Rows(np.empty((0, 0), np.uint8), np.empty(0, bool), at, ends_part=True)


class LevelTrigger(Trigger):
    """The trigger `level`.

    The camera runs free, and each frame holds the sensor's level. The rows show up a sensor that stays off.
    """

    def __init__(self, settings: GenicamSource, height: int, columns: slice) -> None:
        super().__init__(settings, height, columns)
        self._level, self._seen, self._frames, self._unsensed = False, Debouncer(2), 0, 0

    def framing(self) -> Framing:
        """The level is sampled once a frame, so an edge of the part can lie a frame outside the signal."""
        return self._free_running(2 * self._height, self._height + 1, self._settings.sensor_offset_rows)

    def rows(self, frame: Frame) -> Rows:
        pixels, lost = self._whole(frame)
        if not lost:
            if frame.sensor is None:
                raise SourceDown(f"frames come without the sensor's chunk; turn on {SENSOR_NODE} in source.nodes")
            self._level, self._frames = frame.sensor, self._frames + 1
            edges = list(self._seen.edges(self._part_in_rows(pixels[-1:]), self._frames))
            self._unsensed = 0 if self._level else self._unsensed + sum(level for _, level in edges)
            on_the_way = self._settings.sensor_offset_rows // max(self._settings.min_part_rows, 8 * self._height)
            stuck = self._unsensed >= _UNSENSED_PARTS + on_the_way
            self.trouble = "parts pass under the camera, and the sensor stays off" if stuck else ""
        return Rows(pixels, np.full(len(pixels), self._level), frame.at, lost=lost)


class InRows(Trigger):
    """The trigger `rows`.

    The camera runs free, and there is no sensor.
    """

    _level = False

    def framing(self) -> Framing:
        width = self._columns.stop - self._columns.start
        return self._free_running(max(_SEEN_MARGIN, width // _COLUMNS_PER_MARGIN_ROW), _SEEN_DEBOUNCE)

    def rows(self, frame: Frame) -> Rows:
        pixels, lost = self._whole(frame)
        seen = np.full(len(pixels), self._level) if lost else self._part_in_rows(pixels)
        self._level = bool(seen[-1])
        return Rows(pixels, seen, frame.at, lost=lost)


TRIGGERS: dict[str, type[Trigger]] = {
    "frame": FixedLength,
    "active": WhileActive,
    "level": LevelTrigger,
    "rows": InRows,
}
