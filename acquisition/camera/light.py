"""Flat-field correction, and following the lamp on a white strip at the belt's side."""

import numpy as np

from acquisition.calibration.store import WHITE_LEVEL, Calibration
from acquisition.health import Trouble
from kernels.flat_field import flat_field

_FOLLOW_ROWS = 200  # over which the strip is averaged
_DRIFT, _DRIFT_CLEARS, _FAILED = 0.05, 0.03, 0.5  # shares of the lamp's light at calibration


class LightCorrection:
    """Corrects rows by the flat field, and for the lamp's drift where there is a white strip."""

    def __init__(self, calibration: Calibration, strip: tuple[int, int] | None) -> None:
        self._dark, self._gain = calibration.dark, calibration.gain
        self._strip = slice(*strip) if strip else None
        self._lamp: np.ndarray | None = None  # for each colour, against calibration
        self._drifting = False
        flat_field(np.zeros(self._gain.shape, calibration.dtype), self._dark, self._gain)  # compiles

    def correct(self, values: np.ndarray) -> np.ndarray:
        if self._strip is None:
            return flat_field(values, self._dark, self._gain)
        period = len(self._gain)
        strip = values[:, self._strip].reshape(-1, period, *self._gain[0, self._strip].shape).mean(0, dtype=np.float32)
        strip = (strip - self._dark[:, self._strip]) * self._gain[:, self._strip] / WHITE_LEVEL
        now = strip.reshape(period, -1, period, *strip.shape[2:]).mean(1)  # a Bayer mosaic has four colours
        if now.mean() < _FAILED:
            self._lamp = None
            return flat_field(values, self._dark, self._gain)
        share = 1 if self._lamp is None else min(len(values) / _FOLLOW_ROWS, 1)
        self._lamp = lamp = now if self._lamp is None else self._lamp + share * (now - self._lamp)
        self._drifting = bool(np.abs(lamp - 1).max() > (_DRIFT_CLEARS if self._drifting else _DRIFT))
        repeats = (1, self._gain.shape[1] // period, *[1] * (lamp.ndim - 2))
        return flat_field(values, self._dark, self._gain / np.tile(lamp.clip(0.1), repeats))

    def troubles(self, started: bool) -> dict[Trouble, str]:
        if self._strip is None or not started:
            return {}
        if self._lamp is None:
            return {"lamp_failed": "the white strip has less than half its light"}
        return (
            {"lamp_drift": f"the lamp gives {self._lamp.mean():.0%} of its light at calibration"}
            if self._drifting
            else {}
        )
