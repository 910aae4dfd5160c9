"""Rows from a GenICam camera, with every way in which harvesters loses them turned into a Gap."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from genicam import gentl
from harvesters.core import Callback

from acquisition.camera.device import CAMERA_ERRORS, connect, load_producer, write_nodes
from acquisition.camera.frame_ids import FrameIds
from acquisition.camera.pixels import RowFormat
from acquisition.images import MAX_PIXELS
from acquisition.rows import Gap, Rows, SourceDown
from config.errors import InputError
from config.line import GenicamSource

_FETCH_S = 0.002  # short, since a frame's time is taken as when the driver's queue was last seen empty
_PROBE_S = 0.25
_BUFFER_BYTES = 128 * 2**20
_SENSOR_NODE = "ChunkLineStatusAll"

logging.getLogger("harvesters").setLevel(logging.CRITICAL)


@contextlib.contextmanager
def _camera_faults() -> Iterator[None]:
    try:
        yield
    except CAMERA_ERRORS as error:
        raise SourceDown(f"the camera does not answer: {error}") from None


def _info(module: Any, name: str, default: Any) -> Any:
    """GenTL lets a producer leave most information out."""
    try:
        return getattr(module, name)
    except (gentl.NotImplementedException, gentl.NotAvailableException, gentl.NoDataException):
        return default


class _OnIncomplete(Callback):
    """harvesters discards an incomplete buffer as if it were a time-out, and says so only here."""

    def __init__(self, source: "CameraSource") -> None:
        self._source = source

    def emit(self, context: Any = None) -> None:
        self._source.note_incomplete()


class CameraSource:
    def __init__(self, settings: GenicamSource) -> None:
        self._settings, self._by_frame = settings, settings.trigger == "frame"
        self._ids, self._pending = FrameIds(), deque[Rows | Gap]()
        self._empty_at = self._probed_at = 0.0
        with contextlib.ExitStack() as opened, _camera_faults():
            harvester = load_producer(settings.cti)
            opened.callback(harvester.reset)
            self._camera = connect(harvester, settings.serial)
            self._configure()
            self._opened = opened.pop_all()

    def _configure(self) -> None:
        settings = self._settings
        self._nodes = nodes = self._camera.remote_device.node_map
        write_nodes(nodes, settings.nodes)
        self._format, self._height = RowFormat(nodes.PixelFormat.value, nodes.Width.value), nodes.Height.value
        if not self._by_frame and not nodes.has_node(_SENSOR_NODE):
            raise InputError(f'source.trigger: "level" needs the chunk {_SENSOR_NODE}, which this camera lacks')
        # The level is sampled once a frame, so an edge of the part can lie a frame outside the signal.
        margin = 2 * self._height if settings.margin_rows is None else max(settings.margin_rows, 1)
        self.margin_rows = 0 if self._by_frame else margin
        self.max_part_rows = None if self._by_frame else settings.max_part_rows
        if ((self.max_part_rows or self._height) + 2 * self.margin_rows) * self._format.width > MAX_PIXELS:
            raise InputError(f"source: a scan could pass the limit of {MAX_PIXELS // 10**6} megapixels; shorten it")
        self._camera.num_buffers = min(max(_BUFFER_BYTES // (self._format.pitch(0) * self._height), 4), 128)
        self._camera.add_callback(self._camera.Events.INCOMPLETE_BUFFER, _OnIncomplete(self))

    def start(self, parts_so_far: int) -> None:
        with _camera_faults():
            self._empty_at = time.monotonic()
            self._camera.start()

    def read(self) -> Rows | Gap | None:
        if not self._pending:
            with _camera_faults():
                self._fetch()
                self._probe()
        return self._pending.popleft() if self._pending else None

    def close(self) -> None:
        with contextlib.suppress(*CAMERA_ERRORS):  # a camera that has gone cannot be told to stop
            self._opened.close()

    def note_incomplete(self) -> None:
        self._ids.discarded()
        self._lose("the camera's driver lost part of a frame")

    def _lose(self, cause: str, frames: int = 1) -> None:
        self._pending.append(Gap(self._empty_at, cause, frames if self._by_frame else 0))

    def _fetch(self) -> None:
        buffer = self._camera.try_fetch(timeout=_FETCH_S, is_raw=True)
        now = time.monotonic()
        drained = _info(self._camera.data_streams[0], "num_awaiting_delivery", 0) == 0
        if buffer is not None:
            try:
                self._take(buffer)
            finally:
                buffer.parent.queue_buffer(buffer)
        if drained:  # so a frame that waits in the driver while this process is held up keeps its true age
            self._empty_at = now

    def _take(self, buffer: Any) -> None:
        frame_id = _info(buffer, "frame_id", None)
        if frame_id is not None and (missing := self._ids.missing_before(frame_id)):
            self._lose("frames were lost between the camera and this computer", missing)
        rows = _info(buffer, "delivered_image_height", 0) or self._height
        padding, offset = _info(buffer, "padding_x", 0), _info(buffer, "image_offset", 0)
        raw = memoryview(buffer.raw_buffer)[offset : _info(buffer, "size_filled", None) or None]
        rows = min(rows, len(raw) // self._format.pitch(padding))
        if rows < self._height:
            self._lose(f"a frame came with {rows} of its {self._height} rows")
            return
        sensor = np.full(rows, self._by_frame or self._sensor(buffer))
        self._pending.append(Rows(self._format.unpack(raw, rows, padding), sensor, self._empty_at, self._by_frame))

    def _sensor(self, buffer: Any) -> bool:
        if not (_info(buffer, "num_chunks", 0) or buffer.is_containing_chunk_data()):
            raise SourceDown(f"frames come without chunk data; turn on {_SENSOR_NODE} in source.nodes")
        high = bool(self._nodes.get_node(_SENSOR_NODE).value >> self._settings.sensor_bit & 1)
        return high == (self._settings.sensor_active == "high")

    def _probe(self) -> None:
        """A pulled cable looks like an idle belt, and cached nodes still answer."""
        if time.monotonic() - self._probed_at > _PROBE_S:
            self._nodes.Width.get_value(False, True)  # do not verify; do ignore the cache
            self._probed_at = time.monotonic()
