"""Commissioning a camera: finding it, calibrating it, and saving its scans."""

import contextlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import tomlkit

from acquisition.assembler import Scan
from acquisition.calibration.references import check_dark, from_references
from acquisition.calibration.store import Calibration, read_calibration
from acquisition.calibration.target import measure_target
from acquisition.camera.device import load_producer
from acquisition.camera.frames import FrameStream
from acquisition.camera.source import CameraSource
from acquisition.images import write_image
from acquisition.rows import SourceDown
from acquisition.scanner import Scanner
from config.errors import InputError
from config.line import GenicamSource, read_line
from config.rig import RIG_FILE, Rig, read_rig
from service.workflows.progress import Progress

_REFERENCE_ROWS = 1024


@contextlib.contextmanager
def camera_of(config: Path, needs_calibration: bool = False) -> Iterator[GenicamSource]:
    """The file may name no recipe yet. For these commands, a camera that is away is a mistake."""
    source = read_line(config, needs_recipes=False, needs_calibration=needs_calibration).source
    if not isinstance(source, GenicamSource):
        raise InputError(f'{config}: source.kind: must be "genicam" for this command')
    try:
        yield source
    except SourceDown as cause:
        raise InputError(f"{cause}; check its cable, and that no daemon has it open") from None


@dataclass(frozen=True, slots=True)
class FoundCamera:
    """A camera that a producer can reach."""

    serial: str
    vendor: str
    model: str


def list_cameras(files: list[Path]) -> Iterator[tuple[Path, list[FoundCamera]]]:
    """Each producer with its cameras. A file is a producer, or a line's file that names one."""
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    files = files or sorted(cti for folder in folders for cti in Path(folder).glob("*.cti"))
    if not files:
        raise InputError("give a vendor's .cti file or a line's file, or set GENICAM_GENTL64_PATH")
    for file in files:
        if file.suffix.lower() == ".toml":
            with camera_of(file) as settings:
                file = settings.cti
        with load_producer(file.absolute()) as harvester:
            found = [FoundCamera(each.serial_number, each.vendor, each.model) for each in harvester.device_info_list]
        yield file, found


def _reference(settings: GenicamSource, progress: Progress) -> tuple[FrameStream, np.ndarray]:
    """The camera is opened only now, so that no row from before the last step is taken."""
    triggered = " Trip the sensor." if settings.trigger in ("frame", "active") else ""
    with contextlib.closing(FrameStream(settings)) as stream, progress.working(f"Waiting for rows.{triggered}"):
        stream.start()
        blocks: list[np.ndarray] = []
        while sum(map(len, blocks)) < _REFERENCE_ROWS:
            if (frame := stream.read()) and frame.pixels is not None:
                blocks.append(frame.pixels)
    return stream, np.concatenate(blocks)[:_REFERENCE_ROWS]


def _scans(source: CameraSource, progress: Progress) -> Iterator[np.ndarray]:
    scanner = Scanner(source)
    source.start(0)
    while True:
        for event in scanner.read()[1]:
            if isinstance(event, Scan) and event.pixels is not None:
                yield event.pixels
            elif isinstance(event, Scan):
                progress.tell(f"A part was passed over: {event.cause}.")


def calibrate(
    config: Path, square_mm: float | None, progress: Progress, wait_for: Callable[[str], None]
) -> Calibration:
    """`wait_for` is given each step that a person must take, and returns once that is done."""
    with camera_of(config) as settings:
        assert settings.calibration is not None
        before = read_calibration(settings.calibration)
        wait_for("Cover the lens")
        _, dark = _reference(settings, progress)
        check_dark(dark)
        strip = ", leaving the white strip in view" if settings.white_strip else ""
        wait_for(f"Uncover it, and lay the white reference across the whole view{strip}")
        stream, white = _reference(settings, progress)
        calibration = from_references(stream.format.name, bool(stream.format.bayer), dark, white)
        if before and before.gain.shape[1] == stream.format.width:
            calibration = replace(calibration, mm_per_px=before.mm_per_px, lens=before.lens)
        calibration.save(settings.calibration)
        least, most = np.quantile(calibration.gain, [0.01, 0.99])
        progress.tell(
            f"The flat field is stored in {settings.calibration}. Its dimmest columns get {least / most:.0%}."
        )
        if square_mm is None:
            return calibration
        wait_for("Get ready to send the chessboard down the belt")
        with contextlib.closing(CameraSource(settings, undo_lens=False)) as source, progress.working("Waiting for it"):
            scale = measure_target(next(_scans(source, progress)), square_mm, source.columns.start, stream.format.width)
        calibration = replace(calibration, mm_per_px=scale.mm_per_px, lens=scale.lens)
        calibration.save(settings.calibration)
        progress.tell("The scale is {:.4f} mm a pixel across and {:.4f} along.".format(*scale.mm_per_px))
        progress.tell(
            f"The lens moves the outermost columns by {scale.lens:+.2%}. The fit is good to {scale.misfit_px:.2f} px."
        )
        return calibration


def grab(config: Path, parts: int, out: Path, progress: Progress) -> Rig:
    """Add the next scans to a folder, with a note of the rig that they are from."""
    with camera_of(config, needs_calibration=True) as settings, contextlib.closing(CameraSource(settings)) as source:
        rig = source.rig
        if read_rig(out) not in (None, rig):
            raise InputError(f"{out}: holds scans from before the rig was changed; choose another --out")
        names = (path for n in count(1) if not (path := out / f"part-{n:04}.png").exists())
        with ThreadPoolExecutor(1) as disk:  # so that the camera is never kept waiting
            scans = progress.track(islice(_scans(source, progress), parts), "Waiting for parts", parts)
            writes = [disk.submit(write_image, path, scan) for scan, path in zip(scans, names, strict=False)]
        for write in writes:
            write.result()
        (out / RIG_FILE).write_text(tomlkit.dumps(rig.model_dump(mode="json", exclude_none=True)))
    return rig
