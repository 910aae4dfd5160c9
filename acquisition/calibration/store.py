"""The calibration and its file."""

import io
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from config.errors import InputError
from config.files import read_bytes
from config.line import GenicamSource
from config.writing import write_durably

FORMAT = 1
WHITE_LEVEL = 230  # what the white reference reads after correction, on any rig: so a recipe outlives a calibration


@dataclass(frozen=True, slots=True)
class Calibration:
    """What `camera calibrate` measured: the flat field, and perhaps the scale and the lens."""

    pixel_format: str
    dtype: str
    dark: np.ndarray  # float32 (1 or 2, width[, 3]), in the units of the unpacked values
    gain: np.ndarray
    mm_per_px: tuple[float, float] | None = None
    lens: float = 0.0  # k: a column at u, from -1 to 1 across the sensor, truly lies at u + k u³

    def straightened(self, columns: np.ndarray) -> np.ndarray:
        """The column to take for each of evenly spaced places over these columns."""
        middle = (self.gain.shape[1] - 1) / 2
        true = columns + self.lens * (columns - middle) ** 3 / middle**2
        return np.interp(np.arange(np.ceil(true[0]), true[-1] + 1e-6), true, columns).round().astype(int)

    def save(self, path: Path) -> None:
        file = io.BytesIO()
        arrays: dict[str, Any] = asdict(self) | {"mm_per_px": self.mm_per_px or (), "format": FORMAT}
        np.savez(file, **arrays)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_durably(path, file.getvalue())
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def read_calibration(path: Path | None) -> Calibration | None:
    if path is None or not path.exists():
        return None
    content = read_bytes(path)
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            if file["format"] == FORMAT:
                names = str(file["pixel_format"]), str(file["dtype"])
                scale = tuple(file["mm_per_px"].tolist()) or None
                return Calibration(*names, file["dark"], file["gain"], scale, float(file["lens"]))
    except Exception:  # a damaged archive fails in zipfile, zlib or NumPy, which share no error
        pass
    raise InputError(f"{path}: is damaged, or from a later tilegate; delete it, and run tilegate camera calibrate")


def load_calibration(settings: GenicamSource, pixel_format: str, width: int) -> Calibration | None:
    found = read_calibration(settings.calibration)
    if found and (found.pixel_format, found.gain.shape[1]) != (pixel_format, width):
        made_for = f"{found.pixel_format} at a Width of {found.gain.shape[1]}"
        raise InputError(f"{settings.calibration}: is for {made_for}; run tilegate camera calibrate again")
    return found
