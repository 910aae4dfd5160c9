"""A camera as a source: its frames, corrected, with the signal that its trigger gives."""

from dataclasses import replace

import numpy as np

from acquisition.calibration.store import Calibration, load_calibration
from acquisition.camera import finish
from acquisition.camera.frames import SENSOR_NODE, FrameStream
from acquisition.camera.pixels import eight_bits
from acquisition.camera.triggers import TRIGGERS
from acquisition.decoding.values import MAX_PIXELS
from acquisition.health import Health, Trouble
from acquisition.rows import Rows, Source, Unlit
from config.errors import InputError
from config.line import GenicamSource
from config.rig import Rig

_BLACK = 12  # grey levels: a scan with nothing brighter had no light
_BLACK_SCANS = 3  # in a row are a failed lamp
_REPEATED_FRAMES = 3  # in a row are a frozen camera


class CameraSource(Source):
    """A GenICam camera as a `Source`."""

    def __init__(self, settings: GenicamSource, undo_lens: bool = True) -> None:
        self._settings, self.frames = settings, FrameStream(settings)
        self._black_scans = 0
        try:
            self._prepare(load_calibration(settings, self.frames.format.name, self.frames.format.width), undo_lens)
        except BaseException:
            self.frames.close()
            raise

    def _prepare(self, calibration: Calibration | None, undo_lens: bool) -> None:
        settings, frames, width = self._settings, self.frames, self.frames.format.width
        if settings.trigger == "level" and not frames.has_sensor:
            raise InputError(f'source.trigger: "level" needs the chunk {SENSOR_NODE}, which this camera lacks')
        if settings.colour_offset_rows and not frames.format.in_colour:
            raise InputError(f"source.colour_offset_rows: PixelFormat {frames.format.name} has no colours")
        if frames.format.bayer and (width % 2 or frames.height % 2 or any(c % 2 for c in settings.white_strip or ())):
            raise InputError("source: with a Bayer format, Width, Height and white_strip must be even")
        self.columns = _beside_the_strip(settings.white_strip, width)
        self._trigger = TRIGGERS[settings.trigger](settings, frames.height, self.columns)
        self.framing = framing = self._trigger.framing()
        if (
            (framing.longest or settings.part_rows or frames.height) + framing.before + framing.after
        ) * width > MAX_PIXELS:
            raise InputError(f"source: a scan could pass the limit of {MAX_PIXELS // 10**6} megapixels; shorten it")

        self._light, frames.copy_out, sources = None, eight_bits, np.arange(width)[self.columns]
        if calibration:
            from acquisition.camera.light import LightCorrection  # Numba is slow to import, and only this needs it

            self._light = LightCorrection(calibration, settings.white_strip)
            frames.copy_out = self._light.correct
            sources = calibration.straightened(sources) if undo_lens else sources
        elif settings.white_strip:
            raise InputError("source.white_strip: needs a calibration; run tilegate camera calibrate")
        self._runs = finish.column_runs(sources)
        encoding = settings.encoding or ("linear" if calibration else None)
        self.rig = Rig(
            mm_per_px=calibration.mm_per_px if calibration else None,
            encoding=encoding,
            in_colour=frames.format.in_colour,
        )

    def start(self, parts_so_far: int) -> None:
        self.frames.start()

    def read(self) -> Rows | None:
        frame = self.frames.read()
        rows = replace(self._trigger.rows(frame), on_time=frame.on_time) if frame else self._trigger.idle()
        if rows and "lamp_failed" in self._lamp_troubles():
            rows.pixels[:] = 0  # so that `finish` knows which scans it reached
        return rows

    def read_up_to(self) -> float:
        return self.frames.read_up_to()

    def trigger(self) -> None:
        self.frames.trigger()

    def close(self) -> None:
        self.frames.close()

    def finish(self, pixels: np.ndarray, first_row: int) -> np.ndarray:
        black = pixels[::8, ::8].max() <= _BLACK
        self._black_scans = self._black_scans + 1 if black else 0
        strip = self._settings.white_strip
        if black or (strip and not pixels[:, strip[0]].all()):
            raise Unlit("there was no light on the part")
        if self.frames.format.bayer:
            pixels = finish.demosaic(pixels, self.frames.format.bayer, first_row)
        if self._settings.colour_offset_rows:
            pixels = finish.align_colours(pixels, self._settings.colour_offset_rows)
        return finish.take_columns(pixels, self._runs)

    def _lamp_troubles(self) -> dict[Trouble, str]:
        return self._light.troubles(started=self.frames.counters["frames"] > 0) if self._light else {}

    def health(self) -> Health:
        troubles = self._lamp_troubles()
        if self._black_scans >= _BLACK_SCANS and not self._settings.white_strip:
            troubles["lamp_failed"] = f"the last {_BLACK_SCANS} scans were black"
        if self.frames.repeated_in_a_row >= _REPEATED_FRAMES:
            troubles["camera_frozen"] = "the camera keeps sending rows that it has sent before"
        if self._trigger.trouble:
            troubles["sensor_stuck"] = self._trigger.trouble
        return Health(troubles, dict(self.frames.counters))


def _beside_the_strip(strip: tuple[int, int] | None, width: int) -> slice:
    """The wider side, less a few columns into which the strip glares."""
    if strip is None:
        return slice(0, width)
    if not strip[0] < strip[1] <= width:
        raise InputError(f"source.white_strip: must be a first column and a later one, up to the Width of {width}")
    return slice(strip[1] + 8, width) if width - strip[1] > strip[0] else slice(0, strip[0] - 8)
