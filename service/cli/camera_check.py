"""camera check: the settings as the camera has them, and a line a second on what it sees."""

import contextlib
import math
import time
from pathlib import Path

import numpy as np

from acquisition.assembler import Scan
from acquisition.camera.source import CameraSource
from acquisition.scanner import Scanner
from service.cli.commissioning import camera_of

_ALSO_SHOWN = "PixelFormat", "Width", "Height", "ExposureTime", "AcquisitionLineRate"
_SAMPLED_ROWS = 4  # of each frame


def check(config: Path, seconds: float | None) -> None:
    with camera_of(config) as settings, contextlib.closing(CameraSource(settings)) as source:
        nodes = source.frames.nodes
        for name, wanted, got in source.frames.written:
            print(f"{name} = {got}" + ("" if got == wanted else f"  (it was set to {wanted})"))
        for name in _ALSO_SHOWN:
            if name not in dict(settings.nodes) and nodes.has_node(name):
                with contextlib.suppress(Exception):  # a node may be there and not readable
                    print(f"{name} = {nodes.get_node(name).value}")
        print(
            "Calibrated." if settings.calibration and settings.calibration.exists() else "Not calibrated.", flush=True
        )
        with contextlib.suppress(KeyboardInterrupt):
            _watch(source, math.inf if seconds is None else seconds)


def _watch(source: CameraSource, seconds: float) -> None:
    samples: list[np.ndarray] = []
    copy_out = source.frames.copy_out

    def sampling(values: np.ndarray) -> np.ndarray:
        """Exposure is judged before correction."""
        samples.append(values[:: len(values) // _SAMPLED_ROWS + 1] / np.iinfo(values.dtype).max)
        return copy_out(values)

    source.frames.copy_out, scanner, sensor = sampling, Scanner(source), False
    source.start(0)
    until = time.monotonic() + seconds
    while (began := time.monotonic()) < until:
        count = edges = 0
        samples.clear()
        while time.monotonic() < min(began + 1, until):
            rows, events = scanner.read()
            if rows:
                levels = np.concatenate([[sensor], rows.sensor, [False][: rows.ends_part]])
                count, edges, sensor = (
                    count + len(rows.pixels),
                    edges + int(np.diff(levels).sum()),
                    bool(levels[-1]),
                )
            for event in events:
                if isinstance(event, Scan):
                    print(f"  a part: {event.cause if event.pixels is None else f'{len(event.pixels)} rows'}")
        health = scanner.health()
        losses = [f"{name} {n}" for name, n in health.counters.items() if n and name not in ("frames", "short_frames")]
        figures = [
            f"{count / (time.monotonic() - began):.0f} rows/s",
            *_picture(samples, bool(source.frames.format.bayer)),
        ]
        print(
            "  ".join(
                [*figures, f"sensor {'on' if sensor else 'off'}, {edges} edges", *losses, *health.troubles.values()]
            ),
            flush=True,
        )


def _picture(samples: list[np.ndarray], mosaic: bool) -> list[str]:
    """Focus is the steepest step between neighbours, as a share of the range in view: higher is sharper."""
    if not samples:
        return ["no frames"]
    values = np.concatenate(samples)
    darkest, brightest = np.quantile(values, [0.01, 0.99])
    focus = np.quantile(np.abs(np.diff(values[:, :: 1 + mosaic], axis=1)), 0.999) / max(brightest - darkest, 0.02)
    return [f"exposure {brightest:.0%}", f"clipped {np.mean(values >= 0.995):.1%}", f"focus {focus:.2f}"]
