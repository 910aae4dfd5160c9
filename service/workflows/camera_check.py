"""Checking a camera: the settings as it has them, and a reading each second of what it sees."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.assembler import Scan
from acquisition.camera.source import CameraSource
from acquisition.health import Health
from acquisition.scanner import Scanner
from service.workflows.commissioning import camera_of

_ALSO_SHOWN = "PixelFormat", "Width", "Height", "ExposureTime", "AcquisitionLineRate"
_SAMPLED_ROWS = 4  # of each frame


@dataclass(frozen=True, slots=True)
class NodeValue:
    """A node as the camera reads it back."""

    name: str
    value: Any
    wanted: Any  # what was written, or the value itself if nothing was


@dataclass(frozen=True, slots=True)
class Picture:
    """Figures of the rows before they are corrected. The first two are shares."""

    exposure: float
    clipped: float
    focus: float  # the steepest step between neighbours, as a share of the range in view: higher is sharper


@dataclass(frozen=True, slots=True)
class CameraReading:
    """What the camera saw in one second."""

    rows_per_s: float
    picture: Picture | None  # None if no frame came
    sensor: bool
    edges: int  # of the sensor's signal
    health: Health


@dataclass(frozen=True, slots=True)
class CameraCheck:
    """A camera that is open, with its settings written."""

    source: CameraSource
    nodes: list[NodeValue]
    is_calibrated: bool

    def readings(self, seconds: float, on_part: Callable[[int | None, str], None]) -> Iterator[CameraReading]:
        """`on_part` gets each part's length in rows, or None and why it has no scan."""
        samples: list[np.ndarray] = []
        frames, copy_out = self.source.frames, self.source.frames.copy_out

        def sampling(values: np.ndarray) -> np.ndarray:
            samples.append(values[:: len(values) // _SAMPLED_ROWS + 1] / np.iinfo(values.dtype).max)
            return copy_out(values)

        frames.copy_out, scanner, sensor = sampling, Scanner(self.source), False
        self.source.start(0)
        until = time.monotonic() + seconds
        while (began := time.monotonic()) < until:
            count = edges = 0
            samples.clear()
            while time.monotonic() < min(began + 1, until):
                rows, events = scanner.read()
                if rows:
                    levels = [sensor, *rows.sensor.tolist()]
                    if rows.ends_part:
                        levels.append(False)
                    count, edges, sensor = count + len(rows.pixels), edges + int(np.diff(levels).sum()), levels[-1]
                for event in events:
                    if isinstance(event, Scan):
                        on_part(None if event.pixels is None else len(event.pixels), event.cause)
            picture = _picture(np.concatenate(samples), bool(frames.format.bayer)) if samples else None
            yield CameraReading(count / (time.monotonic() - began), picture, sensor, edges, scanner.health())


@contextlib.contextmanager
def checking(config: Path) -> Iterator[CameraCheck]:
    with camera_of(config) as settings, contextlib.closing(CameraSource(settings)) as source:
        values, nodes = (
            [NodeValue(name, got, wanted) for name, wanted, got in source.frames.written],
            source.frames.nodes,
        )
        for name in _ALSO_SHOWN:
            if name not in dict(settings.nodes) and nodes.has_node(name):
                with contextlib.suppress(Exception):  # a node may be there and not readable
                    value = nodes.get_node(name).value
                    values.append(NodeValue(name, value, value))
        yield CameraCheck(source, values, bool(settings.calibration and settings.calibration.exists()))


def _picture(values: np.ndarray, is_mosaic: bool) -> Picture:
    darkest, brightest = np.quantile(values, [0.01, 0.99])
    steepest = np.quantile(np.abs(np.diff(values[:, :: 2 if is_mosaic else 1], axis=1)), 0.999)
    return Picture(brightest, float(np.mean(values >= 0.995)), steepest / max(brightest - darkest, 0.02))
