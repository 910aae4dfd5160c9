"""The formulas in which a plant may state a colour difference. The last axis of each argument is CIELAB."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

Formula = Literal["cie76", "ciede2000", "cmc", "cmc-1-1"]


def _cos(degrees: np.ndarray) -> np.ndarray:
    return np.cos(np.radians(degrees))


def _polar(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chroma, and the hue in degrees."""
    return np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360


def cie76(standard: np.ndarray, sample: np.ndarray) -> np.ndarray:
    return np.linalg.norm(sample - standard, axis=-1)


def cmc(standard: np.ndarray, sample: np.ndarray, lightness_weight: float) -> np.ndarray:
    """CMC (l:1), as in ISO 105-J03. Its ellipsoid is that of the standard."""
    lightness, (chroma, hue) = standard[..., 0], _polar(standard[..., 1], standard[..., 2])
    moved = sample - standard
    d_chroma = np.hypot(sample[..., 1], sample[..., 2]) - chroma
    d_hue_squared = np.maximum(moved[..., 1] ** 2 + moved[..., 2] ** 2 - d_chroma**2, 0)
    s_lightness = np.where(lightness < 16, 0.511, 0.040975 * lightness / (1 + 0.01765 * lightness))
    s_chroma = 0.0638 * chroma / (1 + 0.0131 * chroma) + 0.638
    is_blue = (hue >= 164) & (hue <= 345)
    t = np.where(is_blue, 0.56 + np.abs(0.2 * _cos(hue + 168)), 0.36 + np.abs(0.4 * _cos(hue + 35)))
    f = np.sqrt(chroma**4 / (chroma**4 + 1900))
    terms = moved[..., 0] / (lightness_weight * s_lightness), d_chroma / s_chroma
    return np.sqrt(terms[0] ** 2 + terms[1] ** 2 + d_hue_squared / (s_chroma * (f * t + 1 - f)) ** 2)


def _saturation(chroma: np.ndarray) -> np.ndarray:
    return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))


def ciede2000(standard: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """With all three weights at 1."""
    both = np.array(np.broadcast_arrays(standard, sample))
    stretch = 1.5 - _saturation(np.hypot(both[..., 1], both[..., 2]).mean(0)) / 2
    chromas, hues = _polar(both[..., 1] * stretch, both[..., 2])
    turn = hues[1] - hues[0]
    turn = np.where(np.abs(turn) > 180, turn - np.copysign(360, turn), turn)
    chroma, hue = chromas.mean(0), np.where(chromas.prod(0) == 0, hues.sum(0), (hues[0] + turn / 2) % 360)
    from_middle = (both[..., 0].mean(0) - 50) ** 2
    t = 1 - 0.17 * _cos(hue - 30) + 0.24 * _cos(2 * hue) + 0.32 * _cos(3 * hue + 6) - 0.2 * _cos(4 * hue - 63)
    d_lightness = (both[1, ..., 0] - both[0, ..., 0]) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    d_chroma = (chromas[1] - chromas[0]) / (1 + 0.045 * chroma)
    d_hue = 2 * np.sqrt(chromas.prod(0)) * np.sin(np.radians(turn / 2)) / (1 + 0.015 * chroma * t)
    rotation = -2 * _saturation(chroma) * np.sin(np.radians(60 * np.exp(-(((hue - 275) / 25) ** 2))))
    return np.sqrt(d_lightness**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue)


FORMULAS: dict[Formula, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cie76": cie76,
    "ciede2000": ciede2000,
    "cmc": partial(cmc, lightness_weight=2),
    "cmc-1-1": partial(cmc, lightness_weight=1),
}
