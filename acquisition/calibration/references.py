"""The flat field, from rows taken in the dark and of a white reference."""

import numpy as np

from acquisition.calibration.store import WHITE_LEVEL, Calibration
from config.errors import InputError

_MOST_GAIN = 5  # times the usual: a column beyond the lamp's reach is left dark, and not made into noise


def check_dark(rows: np.ndarray) -> None:
    if np.median(rows) > 0.15 * np.iinfo(rows.dtype).max:
        raise InputError("the dark reference is not dark; cover the lens, and calibrate again")


def from_references(pixel_format: str, mosaic: bool, dark_rows: np.ndarray, white_rows: np.ndarray) -> Calibration:
    """Rows are unpacked values, uint8 or uint16."""
    full, period = np.iinfo(white_rows.dtype).max, 1 + mosaic
    dark, white = (_usual(rows.reshape(-1, period, *rows.shape[1:])) for rows in (dark_rows, white_rows))
    check_dark(dark_rows)
    if (clipped := np.mean(white_rows >= 0.995 * full)) > 0.002:
        raise InputError(f"{clipped:.1%} of the white reference is clipped; lower the exposure, and calibrate again")
    if (span := np.median(white - dark)) < 0.2 * full:
        raise InputError(f"the white reference fills only {span / full:.0%} of the range; give it more light")
    gain = WHITE_LEVEL / np.maximum(white - dark, span / _MOST_GAIN)
    return Calibration(pixel_format, white_rows.dtype.name, dark.astype(np.float32), gain.astype(np.float32))


def _usual(rows: np.ndarray) -> np.ndarray:
    """Each column's mean without its extremes, so that a speck on a moving reference leaves no streak."""
    return np.sort(rows, axis=0)[len(rows) // 10 : len(rows) - len(rows) // 10].mean(0)
