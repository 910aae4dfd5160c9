"""Faults planted in good parts. They show the network what to tell from this product's own pattern."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

Random = np.random.Generator

DARK_LINE, DARK_MARK, OTHER, TINT = range(4)  # the families of fault; a grey recipe has no tints
ROOM_PX = 224  # a side of the square that holds one fault
WIDTHS_PX = 2.0 ** np.arange(8)
_DARK_SHARE = 0.65  # dirt, holes and cracks are dark, and a fault in a glaze scatters light away
_LINE_VISIBLE = 2.0  # spreads of the detail, for a line of 100 pixels
_TINT_SHARE = 0.25
_LUMINANCE = 0.299, 0.587, 0.114
_FAINTEST = 0.04  # of the light: less than this, no one sees


@dataclass(frozen=True, slots=True)
class PlantedFault:
    """The shape of a fault that is to be painted into a good part."""

    cover: np.ndarray  # float32 (ROOM_PX, ROOM_PX), from 0 to 1
    width_px: float
    visible: float  # its least contrast, in spreads of the face's detail or, if compact, in its strongest specks
    compact: bool = False


def detail_by_width(light: np.ndarray) -> np.ndarray:
    """(2, widths): the spread of a face's detail at each of WIDTHS_PX, and its strongest speck."""
    found = []
    for width in WIDTHS_PX[:6]:
        fine = cv2.GaussianBlur(light, (0, 0), max(0.35 * width, 0.4))
        detail = fine - cv2.blur(fine, (int(5 * width + 8),) * 2)
        found.append((detail.std(), np.abs(detail).max()))
    return np.array([*found, found[-1], found[-1]]).T


def _log_uniform(rng: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _wobble(rng: Random, grain_px: float) -> np.ndarray:
    coarse = rng.standard_normal((int(ROOM_PX / grain_px) + 2,) * 2, np.float32)
    return cv2.resize(coarse, (ROOM_PX, ROOM_PX), interpolation=cv2.INTER_CUBIC)


def line(rng: Random, width_px: float, length_px: float, crooked: float = 1) -> PlantedFault:
    steps = max(int(length_px / 4), 2)
    heading = rng.uniform(0, np.pi) + crooked * (rng.normal(0, 0.05, steps).cumsum() + rng.normal(0, 0.2, steps))
    path = np.cumsum(4 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    drawn = np.zeros((ROOM_PX, ROOM_PX), np.uint8)
    points = np.rint((path - path[steps // 2] + ROOM_PX / 2) * 16).astype(np.int32)
    cv2.polylines(drawn, [points], False, [255], 1, cv2.LINE_AA, 4)
    cover = cv2.GaussianBlur(drawn.astype(np.float32), (0, 0), 0.4 * width_px)
    return PlantedFault(cover / cover.max(), width_px, _LINE_VISIBLE * (100 / length_px) ** 0.3)


def spot(rng: Random, width_px: float, stretch: float = 1, soft: float = 0.05) -> PlantedFault:
    x = np.arange(ROOM_PX) - ROOM_PX / 2 - rng.random()
    y = x[:, None]
    turn = rng.uniform(0, np.pi)
    radius = np.hypot((x * np.cos(turn) + y * np.sin(turn)) / stretch, y * np.cos(turn) - x * np.sin(turn))
    cover = np.clip((width_px / 2 - radius) / (1 + 4 * soft * width_px) + 0.5, 0, 1)
    return PlantedFault(cover.astype(np.float32), width_px, 2.2, compact=True)


def _any_fault(rng: Random) -> PlantedFault:
    kind = rng.random()
    if kind < 0.45:
        fault = line(rng, _log_uniform(rng, 1, 10), rng.uniform(40, ROOM_PX - 16), rng.uniform(0, 1.3))
        fading = np.clip(1 + rng.uniform(0.1, 0.5) * _wobble(rng, _log_uniform(rng, 5, 30)), 0, 1.6)
        return replace(fault, cover=fault.cover * fading)
    if kind < 0.8:
        return spot(rng, _log_uniform(rng, 2.5, 20), _log_uniform(rng, 1, 3))
    fault = spot(rng, _log_uniform(rng, 20, 100), _log_uniform(rng, 1, 1.6), rng.uniform(0, 0.12))
    ragged = np.clip(1 + rng.uniform(0, 0.6) * _wobble(rng, fault.width_px / 3), 0, 1)
    return replace(fault, cover=fault.cover * ragged)


def paint(pixels: np.ndarray, x: int, y: int, cover: np.ndarray, change: float | np.ndarray) -> np.ndarray:
    """Multiply the light by exp(change) under a cover centred on x, y. Returns where, as (n, 2) of y and x."""
    window, cover, corner = _overlap(pixels, x, y, cover)
    gain = np.exp(cover[..., None] * np.float32(change)).reshape(*cover.shape, *[-1] * (pixels.ndim - 2))
    window[:] = np.clip(window * gain + 0.5, 0, 255)
    return np.argwhere(cover > 0.4) + corner


def _overlap(pixels: np.ndarray, x: int, y: int, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    top, left = y - ROOM_PX // 2, x - ROOM_PX // 2
    window = pixels[max(top, 0) : top + ROOM_PX, max(left, 0) : left + ROOM_PX]
    return (
        window,
        cover[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]],
        (max(top, 0), max(left, 0)),
    )


def plant(rng: Random, pixels: np.ndarray, x: int, y: int, detail: np.ndarray) -> tuple[int, np.ndarray]:
    """One fault of any kind, from just visible against `detail` to glaring. Returns its family, and where it is.

    detail: `detail_by_width` of the light and, for a colour recipe, of the colours.
    """
    fault = _any_fault(rng)
    if (
        fault.width_px > 30 and detail[0, 0, 0] > 0.015 and rng.random() < 0.4
    ):  # the texture alone is lost, or coarsened
        window, cover, corner = _overlap(pixels, x, y, fault.cover)
        grain = window - cv2.GaussianBlur(window.astype(np.float32), (0, 0), 5)
        change = rng.choice([-1, rng.uniform(1.2, 2.5)]) * (grain.T * cover.T).T
        window[:] = np.clip(window + change + 0.5, 0, 255)
        return OTHER, np.argwhere(cover > 0.4) + corner
    tinted = len(detail) > 1 and fault.width_px > 4 and rng.random() < _TINT_SHARE
    least = fault.visible * np.interp(fault.width_px, WIDTHS_PX, detail[int(tinted), int(fault.compact)])
    change = max(least, _FAINTEST) * (_log_uniform(rng, 1, 3) if rng.random() < 0.85 else _log_uniform(rng, 3, 15))
    change = min(change, 2.5)
    if tinted:
        tint = rng.normal(size=3)
        tint -= tint @ _LUMINANCE
        return TINT, paint(pixels, x, y, fault.cover, change * tint / np.abs(tint - tint[1]).max())
    if rng.random() < _DARK_SHARE:
        return DARK_MARK if fault.compact else DARK_LINE, paint(pixels, x, y, fault.cover, -change)
    return OTHER, paint(pixels, x, y, fault.cover, change)
