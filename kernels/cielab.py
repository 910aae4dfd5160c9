"""RGB grey levels to CIELAB (D65) and back, for small tables of colours. The last axis holds the three values."""

import numpy as np

_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ /= _TO_XYZ.sum(1, keepdims=True)  # relative to white
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_DARK = np.array([16, 0, 0])
_KNEE = 6 / 29


def light_from_srgb(values: np.ndarray) -> np.ndarray:
    """Both run from 0 to 1."""
    return np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)


def srgb_from_light(light: np.ndarray) -> np.ndarray:
    """Both run from 0 to 1."""
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


# Tables from one encoding's grey levels to the other's.
SRGB_LEVELS = np.rint(255 * srgb_from_light(np.arange(256) / 255)).astype(np.uint8)
LINEAR_LEVELS = np.rint(255 * light_from_srgb(np.arange(256) / 255)).astype(np.uint8)


def lab_from_rgb(rgb: np.ndarray, encoding: str = "srgb") -> np.ndarray:
    """`encoding` is "srgb" or "linear"."""
    values = np.maximum(rgb, 0) / 255
    xyz = (light_from_srgb(values) if encoding == "srgb" else values) @ _TO_XYZ.T
    return np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29) @ _TO_LAB.T - _DARK


def rgb_from_lab(lab: np.ndarray, encoding: str = "srgb") -> np.ndarray:
    """Colours outside the gamut are clipped."""
    root = (lab + _DARK) @ np.linalg.inv(_TO_LAB).T
    xyz = np.where(root > _KNEE, root**3, (root - 4 / 29) * 3 * _KNEE**2)
    light = np.clip(xyz @ np.linalg.inv(_TO_XYZ).T, 0, 1)
    return 255 * (srgb_from_light(light) if encoding == "srgb" else light)
