"""camera list, calibrate and grab."""

import contextlib
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import tomlkit

from acquisition.assembler import Scan
from acquisition.calibration.references import check_dark, from_references
from acquisition.calibration.store import read_calibration
from acquisition.calibration.target import measure_target
from acquisition.camera.device import load_producer
from acquisition.camera.frames import FrameStream
from acquisition.camera.source import CameraSource
from acquisition.images import write_image
from acquisition.rows import SourceDown
from acquisition.scanner import Scanner
from config.errors import InputError
from config.line import GenicamSource, read_line
from config.rig import RIG_FILE, read_rig
from service.cli.progress import track, working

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


def list_cameras(files: list[Path]) -> None:
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    files = files or sorted(cti for folder in folders for cti in Path(folder).glob("*.cti"))
    if not files:
        raise InputError("give a vendor's .cti file or a line's file, or set GENICAM_GENTL64_PATH")
    for file in files:
        if file.suffix.lower() == ".toml":
            with camera_of(file) as settings:
                file = settings.cti
        with load_producer(file.absolute()) as harvester:
            print(f"{file}:{'' if harvester.device_info_list else ' no camera'}")
            for device in harvester.device_info_list:
                print(f'  serial = "{device.serial_number}"  # {device.vendor} {device.model}')


def _ask(what: str) -> None:
    print(f"{what}, then press Enter.", flush=True)
    if not sys.stdin.readline():
        raise InputError("calibrate asks for each step in turn; run it on a terminal")


def _reference(settings: GenicamSource, what: str) -> tuple[FrameStream, np.ndarray]:
    """The camera is opened after the answer, so that no row from before it is taken."""
    _ask(what)
    triggered = " Trip the sensor." if settings.trigger in ("frame", "active") else ""
    with contextlib.closing(FrameStream(settings)) as stream, working(f"Waiting for rows.{triggered}"):
        stream.start()
        blocks: list[np.ndarray] = []
        while sum(map(len, blocks)) < _REFERENCE_ROWS:
            if (frame := stream.read()) and frame.pixels is not None:
                blocks.append(frame.pixels)
    return stream, np.concatenate(blocks)[:_REFERENCE_ROWS]


def _scans(source: CameraSource) -> Iterator[np.ndarray]:
    scanner = Scanner(source)
    source.start(0)
    while True:
        for event in scanner.read()[1]:
            if isinstance(event, Scan) and event.pixels is not None:
                yield event.pixels
            elif isinstance(event, Scan):
                print(f"A part was passed over: {event.cause}.", flush=True)


def calibrate(config: Path, square_mm: float | None) -> None:
    with camera_of(config) as settings:
        assert settings.calibration is not None
        before = read_calibration(settings.calibration)
        _, dark = _reference(settings, "Cover the lens")
        check_dark(dark)
        strip = ", leaving the white strip in view" if settings.white_strip else ""
        stream, white = _reference(settings, f"Uncover it, and lay the white reference across the whole view{strip}")
        calibration = from_references(stream.format.name, bool(stream.format.bayer), dark, white)
        if before and before.gain.shape[1] == stream.format.width:
            calibration = replace(calibration, mm_per_px=before.mm_per_px, lens=before.lens)
        calibration.save(settings.calibration)
        least, most = np.quantile(calibration.gain, [0.01, 0.99])
        print(f"The flat field is stored in {settings.calibration}. Its dimmest columns get {least / most:.0%}.")
        if square_mm is None:
            return
        _ask("Get ready to send the chessboard down the belt")
        with contextlib.closing(CameraSource(settings, undo_lens=False)) as source, working("Waiting for it"):
            scale = measure_target(next(_scans(source)), square_mm, source.columns.start, stream.format.width)
        replace(calibration, mm_per_px=scale.mm_per_px, lens=scale.lens).save(settings.calibration)
        print("The scale is {:.4f} mm a pixel across and {:.4f} along.".format(*scale.mm_per_px))
        print(
            f"The lens moves the outermost columns by {scale.lens:+.2%}. The fit is good to {scale.misfit_px:.2f} px."
        )


def grab(config: Path, parts: int, out: Path) -> None:
    with camera_of(config, needs_calibration=True) as settings, contextlib.closing(CameraSource(settings)) as source:
        rig = source.rig
        if read_rig(out) not in (None, rig):
            raise InputError(f"{out}: holds scans from before the rig was changed; choose another --out")
        names = (path for n in count(1) if not (path := out / f"part-{n:04}.png").exists())
        with ThreadPoolExecutor(1) as disk:  # so that the camera is never kept waiting
            scans = track(islice(_scans(source), parts), "Waiting for parts", parts)
            writes = [disk.submit(write_image, path, scan) for scan, path in zip(scans, names, strict=False)]
        for write in writes:
            write.result()
        (out / RIG_FILE).write_text(tomlkit.dumps(rig.model_dump(mode="json", exclude_none=True)))
    if rig.mm_per_px is None:
        print("The camera's scale is not calibrated, so sizes will be in pixels.")
    print(f"Saved {parts} scans. Teach from them with: tilegate train {out} --product tile|slate --out RECIPE")
