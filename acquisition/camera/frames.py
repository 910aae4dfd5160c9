"""Frames from a camera, with every way in which harvesters loses one turned into a frame that says so."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from genicam import gentl
from harvesters.core import Callback

from acquisition.camera.device import CAMERA_ERRORS, connect, load_producer, write_nodes
from acquisition.camera.frame_ids import FrameIds
from acquisition.camera.frame_times import FrameTimes, QueueWatch
from acquisition.camera.pixels import RowFormat
from acquisition.camera.repeats import RepeatedRows
from acquisition.rows import SourceDown
from config.line import GenicamSource

SENSOR_NODE = "ChunkLineStatusAll"
_TICK_NODE = "GevTimestampTickFrequency"
COUNTERS = "frames", "lost_frames", "incomplete_buffers", "short_frames", "repeated_frames", "underruns", "id_wraps"
_FETCH_S = 0.002  # short, since a frame's time is bounded by when the driver's queue was last seen empty
_PROBE_S = 0.25
_BUFFER_BYTES = 256 * 2**20
_MOST_BUFFERS = 250

logging.getLogger("harvesters").setLevel(logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class Frame:
    """One buffer of rows from the driver, with the time at which it ended."""

    pixels: np.ndarray | None  # None if it was lost; fewer rows than the height if it was cut short
    at: float
    sensor: bool | None = None  # from its chunk data
    cause: str = ""
    on_time: bool = True  # False if it waited in the driver, and `at` is only the earliest that it can have come


@contextlib.contextmanager
def _camera_faults() -> Iterator[None]:
    try:
        yield
    except CAMERA_ERRORS as error:
        raise SourceDown(f"the camera does not answer: {error}") from None


def _info(module: Any, name: str, default: Any) -> Any:
    """GenTL lets a producer leave most information out."""
    try:
        value = getattr(module, name)
        return value() if callable(value) else value
    except gentl.NotImplementedException, gentl.NotAvailableException, gentl.NoDataException:
        return default


class _Calls(Callback):
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def emit(self, context: Any = None) -> None:
        self._function()


class FrameStream:
    """An open camera, as a stream of frames.

    `copy_out` gets each frame's values while they are still in the driver's buffer, and must return a copy.
    """

    def __init__(self, settings: GenicamSource) -> None:
        self._settings, self._ids, self._pending = settings, FrameIds(), deque[Frame]()
        self.copy_out: Callable[[np.ndarray], np.ndarray] = np.copy
        self.counters = dict.fromkeys(COUNTERS, 0)
        self._times, self._probed_at = FrameTimes(), 0.0
        self._queue = QueueWatch(0, 0)
        self.repeated_in_a_row = 0  # frames
        with contextlib.ExitStack() as opened, _camera_faults():
            harvester = load_producer(settings.cti)
            opened.callback(harvester.reset)
            self._camera = camera = connect(harvester, settings.serial)
            self.nodes = nodes = camera.remote_device.node_map
            self.written = write_nodes(nodes, settings.nodes)
            self.format, self.height = RowFormat.named(nodes.PixelFormat.value, nodes.Width.value), nodes.Height.value
            self.has_sensor, self._repeats = nodes.has_node(SENSOR_NODE), RepeatedRows(self.format.row_bytes)
            self._tick_hz = _info(camera.device.module, "timestamp_frequency", 0)
            if not self._tick_hz and nodes.has_node(_TICK_NODE):
                self._tick_hz = nodes.get_node(_TICK_NODE).value
            camera.num_buffers = min(max(_BUFFER_BYTES // (self.format.row_bytes * self.height), 4), _MOST_BUFFERS)
            # harvesters discards an incomplete buffer as if it were a time-out, and says so only here.
            camera.add_callback(camera.Events.INCOMPLETE_BUFFER, _Calls(self._note_incomplete))
            self._opened = opened.pop_all()

    def start(self) -> None:
        with _camera_faults():
            self._camera.start()  # slow, for its buffers; its last step starts the camera
            self._queue = QueueWatch(time.monotonic(), time.thread_time())

    def read(self) -> Frame | None:
        if not self._pending:
            with _camera_faults():
                self._fetch()
                self._probe()
        return self._pending.popleft() if self._pending else None

    def read_up_to(self) -> float:
        return self._pending[0].at if self._pending else self._queue.empty_at

    def trigger(self) -> None:
        if not self.nodes.has_node("TriggerSoftware"):
            raise SourceDown("the PLC sent a trigger, and the camera has no TriggerSoftware")
        with _camera_faults():
            self.nodes.TriggerSoftware.execute()

    def close(self) -> None:
        with contextlib.suppress(*CAMERA_ERRORS):  # a camera that has gone cannot be told to stop
            self._opened.close()

    def _note_incomplete(self) -> None:
        self._ids.discarded()
        self._lose("incomplete_buffers", "the camera's driver lost part of a frame")

    def _lose(self, counter: str, cause: str, frames: int = 1) -> None:
        self.counters[counter] += frames
        self._pending.extend([Frame(None, self._queue.empty_at, cause=cause)] * frames)

    def _fetch(self) -> None:
        buffer = self._camera.try_fetch(timeout=_FETCH_S, is_raw=True)
        now, cpu_s = time.monotonic(), time.thread_time()
        drained = _info(self._camera.data_streams[0], "num_awaiting_delivery", int(buffer is not None)) == 0
        if buffer is not None:
            try:
                self._take(buffer, now)
            finally:
                buffer.parent.queue_buffer(buffer)
        self._queue.look(now, cpu_s, drained)

    def _take(self, buffer: Any, fetched_at: float) -> None:
        self.counters["frames"] += 1
        if (frame_id := _info(buffer, "frame_id", None)) is not None:
            missing = self._ids.missing_before(frame_id)
            self._lose("lost_frames", "frames were lost between the camera and this computer", missing)
            self.counters["id_wraps"] = self._ids.wraps
        padding, offset = _info(buffer, "padding_x", 0), _info(buffer, "image_offset", 0)
        raw = memoryview(buffer.raw_buffer)[offset : _info(buffer, "size_filled", None) or None]
        rows = _info(buffer, "delivered_image_height", 0) or self.height
        rows = min(rows, self.height, len(raw) // (self.format.row_bytes + padding))
        rows -= rows % 2 if self.format.bayer else 0  # the next frame starts the mosaic afresh
        self.counters["short_frames"] += rows < self.height
        if not rows:
            self._pending.append(Frame(None, self._queue.empty_at, cause="a frame came with no rows"))
            return
        # A camera stamps a frame's first row, so only frames of one length come at one offset from their stamps.
        stamp_s = self._stamp_s(buffer) if rows == self.height else None
        at, on_time = self._times.arrival(self._queue.empty_at, fetched_at, stamp_s)
        values = self.format.unpack(raw, rows, padding)
        if self._repeats.found_in(self.format.lines(raw, rows, padding), values):
            self.counters["repeated_frames"] += 1
            self.repeated_in_a_row += 1
            self._pending.append(Frame(None, at, cause="the camera sent rows that it had sent before"))
            return
        self.repeated_in_a_row = 0
        self._pending.append(Frame(self.copy_out(values), at, self._sensor(buffer), on_time=on_time))

    def _stamp_s(self, buffer: Any) -> float | None:
        if nanoseconds := _info(buffer, "timestamp_ns", 0):
            return nanoseconds / 1e9
        ticks = _info(buffer, "timestamp", 0)
        return ticks / self._tick_hz if ticks and self._tick_hz else None

    def _sensor(self, buffer: Any) -> bool | None:
        if not (self.has_sensor and (_info(buffer, "num_chunks", 0) or _info(buffer, "is_containing_chunk_data", 0))):
            return None
        with contextlib.suppress(*CAMERA_ERRORS):  # the frame has chunks, but not this one
            high = bool(self.nodes.get_node(SENSOR_NODE).value >> self._settings.sensor_bit & 1)
            return high == (self._settings.sensor_active == "high")
        return None

    def _probe(self) -> None:
        """A pulled cable looks like an idle belt, and cached nodes still answer."""
        if time.monotonic() - self._probed_at > _PROBE_S:
            self.nodes.Width.get_value(False, True)  # do not verify; do ignore the cache
            self.counters["underruns"] = _info(self._camera.data_streams[0], "num_underrun", 0)
            self._probed_at = time.monotonic()
