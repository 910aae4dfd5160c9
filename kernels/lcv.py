"""The local common vector (LCV) and the nine colour features of the shade paper, equations 1 to 5.

The image is walked in vertical strips, a row at a time. The angle between two pixels is computed once and shared by
every window that holds both. Angles are fixed-point integers, so a window's sums slide down exactly, and equal
colours tie exactly. Ties go to the earlier position in the window.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.lanes import LANES, broadcast, floats, ints, load, median, registers, sqrt, store, where
from kernels.memory import aligned, flat_rows

WINDOWS = (3, 5, 7, 9)
FEATURES = 9
WEIGHT = FEATURES  # the plane after the features: 1 for a pixel that counts, else 0

_SPAN = 256  # columns in a strip
PITCH = _SPAN + LANES  # the slack takes reads that reach past a strip's side; their results get weight 0
_BAND_ROWS = {3: 32, 5: 32, 7: 8, 9: 8}  # so that a band and the window's sums share the second-level cache
_TICKS = 2.0**17  # per radian: 80 right angles and a 7-bit position still fit an int32
_POSITION_BITS = 7
_RED, _GREEN, _BLUE, _LENGTH, _BETA, _GAMMA = range(6)  # the planes kept of each row
_PLANES = 6


def _fit_arc() -> tuple[float, ...]:
    """Angle over chord, as a polynomial in the squared chord, from 0 to a right angle."""
    series = np.polynomial.Chebyshev.interpolate(lambda h: 2 * np.arcsin(np.sqrt(h) / 2) / np.sqrt(h), 4, (0, 2))
    return tuple(map(float, series.convert(kind=np.polynomial.Polynomial).coef))


_ARC = _fit_arc()


class Band(NamedTuple):
    """The features of a few rows of one strip. `planes` is overwritten by the next band."""

    top: int
    left: int
    columns: int
    planes: np.ndarray  # float32 (rows, FEATURES + 1, PITCH); columns count up to the next multiple of LANES


@inlined
def _angle(red: Any, green: Any, blue: Any, unit: float) -> Any:
    """From the difference of two unit vectors: arccos of their product is too coarse in float32 at small angles."""
    h = red * red + green * green + blue * blue
    series = (((h * (_ARC[4] * unit) + _ARC[3] * unit) * h + _ARC[2] * unit) * h + _ARC[1] * unit) * h
    return sqrt(h) * (series + _ARC[0] * unit)


@inlined
def _take_row(pixels: Any, colours: Any, squares: Any, slot: int) -> None:
    """Direction, length, β and γ of each pixel of a row. Black gets the direction of grey."""
    row = slot * _PLANES * PITCH + LANES
    for x in range(len(pixels) // 3):
        for channel in range(3):
            colours[np.uintp(row + channel * PITCH + x)] = pixels[np.uintp(3 * x + channel)]
    for x in range(0, len(pixels) // 3, LANES):
        at = row + x
        red, green, blue = load(colours, at), load(colours, at + PITCH), load(colours, at + 2 * PITCH)
        square = red * red + green * green + blue * blue
        length = sqrt(square)
        lit, scale = square > 0, 1.0 / length
        red, green = where(lit, red * scale, 3**-0.5), where(lit, green * scale, 3**-0.5)
        blue = where(lit, blue * scale, 3**-0.5)
        store(colours, at + _RED * PITCH, red)
        store(colours, at + _GREEN * PITCH, green)
        store(colours, at + _BLUE * PITCH, blue)
        store(colours, at + _LENGTH * PITCH, length)
        store(colours, at + _BETA * PITCH, _angle(red - 1, green, blue, 1.0))
        store(colours, at + _GAMMA * PITCH, _angle(red, green - 1, blue, 1.0))
        store(squares, slot * PITCH + x, ints(square) << _POSITION_BITS)


@inlined
def _pair_angles(colours: Any, new: int, old: int, first: int, reach: int, columns: int, angles: Any) -> None:
    """Plane reach + dx of `angles`: from each pixel of the new row to the one dx to its right in the old row."""
    for x in range(LANES, LANES + columns, LANES):
        here, there = new * _PLANES * PITCH + x, old * _PLANES * PITCH + x
        red, green, blue = load(colours, here), load(colours, here + PITCH), load(colours, here + 2 * PITCH)
        for dx in range(first, reach + 1):
            at = there + dx
            angle = _angle(
                red - load(colours, at), green - load(colours, at + PITCH), blue - load(colours, at + 2 * PITCH), _TICKS
            )
            store(angles, (reach + dx) * PITCH + x, ints(angle))


@inlined
def _start_sums(angles: Any, window: int, columns: int, sums: Any, new: int) -> None:
    """Equation 1 within the new row. Plane i of a row's sums is for its pixels when in column i of a window."""
    reach = window - 1
    for x in range(0, columns, LANES):
        at = reach * PITCH + LANES + x
        run = broadcast(0)
        for dx in range(1, window):
            run += load(angles, at + dx * PITCH)
        store(sums, new * window * PITCH + x, run)
        for i in range(1, window):
            run += load(angles, at + i * PITCH - i) - load(angles, at + (window - i) * PITCH)
            store(sums, (new * window + i) * PITCH + x, run)


@inlined
def _slide_sums(angles: Any, window: int, columns: int, sums: Any, owed: Any, new: int, old: int, gap: int) -> None:
    """Equation 1 between the new row and the one `gap` above: each gains its angles to the other.

    `owed` remembers what a row gained from an older one, to take it back when the older one leaves the window.
    """
    reach = window - 1
    gained, repaid = (old * reach + gap - 1) * window * PITCH, (new * reach + reach - gap) * window * PITCH
    for x in range(0, columns, LANES):
        at = reach * PITCH + LANES + x
        upwards, downwards = broadcast(0), broadcast(0)
        for dx in range(window):
            upwards += load(angles, at + dx * PITCH)
            downwards += load(angles, at - dx * PITCH + dx)
        for i in range(window):
            if i:
                gone = window - i
                upwards += load(angles, at - i * PITCH) - load(angles, at + gone * PITCH)
                downwards += load(angles, at + i * PITCH - i) - load(angles, at - gone * PITCH + gone)
            plane = i * PITCH + x
            to_new, to_old = new * window * PITCH + plane, old * window * PITCH + plane
            store(sums, to_new, load(sums, to_new) + upwards)
            store(sums, to_old, load(sums, to_old) + downwards - load(owed, repaid + plane))
            store(owed, gained + plane, upwards)


@functools.cache
def _band_kernel(window: int) -> Callable[..., None]:
    """The window is a compile-time constant, so that its loops unroll and its keys stay in registers."""
    count, half = window * window, window // 2
    scratch = writes("int32", 1)

    @kernel(
        reads("uint8", 1), reads("uint8", 2), *[types.intp] * 5, writes("float32", 1), *[scratch] * 4,
        writes("float32", 3), variant=window,
    )  # fmt: skip
    def band(
        rgb: Any, mask: Any, pitch: int, first: int, stop: int, left: int, columns: int,
        colours: Any, squares: Any, angles: Any, sums: Any, owed: Any, out: Any,
    ) -> None:  # fmt: skip
        """Take rows first to stop of a strip. Each row that completes a window adds a row to `out`."""
        keys = registers(count, 0)
        done = columns - 2 * half
        written = 0
        for y in range(first, stop):
            new = y % window
            _take_row(rgb[y * pitch + 3 * left : y * pitch + 3 * (left + columns)], colours, squares, new)
            _pair_angles(colours, new, new, 1, window - 1, columns, angles)
            _start_sums(angles, window, columns, sums, new)
            for gap in range(1, window):
                old = (y - gap) % window
                _pair_angles(colours, new, old, 1 - window, window - 1, columns, angles)
                _slide_sums(angles, window, columns, sums, owed, new, old, gap)
            if y < window - 1:
                continue

            oldest = (y + 1) % window
            for x in range(0, done, LANES):
                # Equations 2 and 3: the better half of the window is what ranks at or below the median sum.
                for j in range(window):
                    slot = _wrap(oldest + j, window)
                    for i in range(window):
                        summed = load(sums, (slot * window + i) * PITCH + x + i)
                        keys[j * window + i] = summed << _POSITION_BITS | j * window + i
                cut = median(keys, count)

                # The others become the least and the greatest key in turn, which leaves the median where it is.
                filler = broadcast(0)
                for j in range(window):
                    slot = _wrap(oldest + j, window)
                    for i in range(window):
                        dropped = keys[j * window + i] > cut
                        filler = where(dropped, filler ^ 0x7FFFFFFF, filler)
                        brightness = load(squares, slot * PITCH + x + i) | j * window + i
                        keys[j * window + i] = where(dropped, filler, brightness)
                _describe(colours, oldest, window, x, median(keys, count), out, written * (FEATURES + 1) * PITCH + x)

            weights, counted = (written * (FEATURES + 1) + WEIGHT) * PITCH, (y - half) * mask.shape[1] + left + half
            for x in range(0, done, LANES):
                store(out, weights + x, where(load(mask, counted + x) != 0, 1.0, 0.0))
            store(out, weights + done, broadcast(0.0))
            written += 1

    return band


@inlined
def _wrap(slot: int, window: int) -> int:
    return slot - window if slot >= window else slot


@inlined
def _describe(colours: Any, oldest: int, window: int, x: int, pick: Any, out: Any, to: int) -> None:
    """Equation 5: the pixel, its LCV (the key `pick`), and the window's standard deviations about the LCV."""
    position = pick & (1 << _POSITION_BITS) - 1
    length, beta, gamma = sqrt(floats(pick >> _POSITION_BITS)), broadcast(0.0), broadcast(0.0)
    for j in range(window):
        row = _wrap(oldest + j, window) * _PLANES * PITCH + LANES + x
        for i in range(window):
            chosen = position == j * window + i
            beta = where(chosen, load(colours, row + _BETA * PITCH + i), beta)
            gamma = where(chosen, load(colours, row + _GAMMA * PITCH + i), gamma)
    _describe_plane(colours, oldest, window, _LENGTH * PITCH + x, length, out, to)
    _describe_plane(colours, oldest, window, _BETA * PITCH + x, beta, out, to + PITCH)
    _describe_plane(colours, oldest, window, _GAMMA * PITCH + x, gamma, out, to + 2 * PITCH)


@inlined
def _describe_plane(colours: Any, oldest: int, window: int, x: int, common: Any, out: Any, to: int) -> None:
    squared = broadcast(0.0)
    for j in range(window):
        row = _wrap(oldest + j, window) * _PLANES * PITCH + LANES + x
        along = broadcast(0.0)  # a sum per row keeps the chain of dependent additions short
        for i in range(window):
            difference = load(colours, row + i) - common
            along += difference * difference
        squared += along
    store(out, to, load(colours, _wrap(oldest + window // 2, window) * _PLANES * PITCH + LANES + x + window // 2))
    store(out, to + 3 * PITCH, common)
    store(out, to + 6 * PITCH, sqrt(squared * (1 / window**2)))


def _planes(count: int, dtype: type) -> np.ndarray:
    """With one to spare."""
    return aligned((count + 1) * PITCH, dtype)


def feature_bands(rgb: np.ndarray, mask: np.ndarray, window: int) -> Iterator[Band]:
    """λ, β, γ, λ°, β°, γ°, σλ, σβ, σγ of every pixel whose window lies inside the image, a band at a time.

    rgb: uint8 (height, width, 3). mask: uint8 (height, width), nonzero where a pixel counts.
    λ is in grey levels. β and γ are the angles to the red and the green axis, in radians.
    """
    if window not in WINDOWS or rgb.shape != (*mask.shape, 3):
        raise ValueError(f"cannot take a window of {window} over {rgb.shape} pixels with a mask of {mask.shape}")
    height, width = mask.shape
    reach, at_once = window - 1, _BAND_ROWS[window]
    (rows, pitch), mask = flat_rows(rgb), np.ascontiguousarray(mask)
    if width < LANES:  # so that a load from the last row that counts stays within it
        mask = np.pad(mask, ((0, LANES), (0, 0)))
    sizes = window, 2 * window, window**2, reach * window**2
    scratch = _planes(window * _PLANES, np.float32), *(_planes(size, np.int32) for size in sizes)
    planes = at_once * (FEATURES + 1)
    out = _planes(planes, np.float32)[: planes * PITCH].reshape(at_once, FEATURES + 1, PITCH)
    band = _band_kernel(window)
    for left in range(0, width - reach, _SPAN - reach):
        columns = min(_SPAN, width - left)
        for top in range(reach, height, at_once):
            stop = min(top + at_once, height)
            band(rows, mask, pitch, 0 if top == reach else top, stop, left, columns, *scratch, out)
            yield Band(top - reach // 2, left + reach // 2, columns - reach, out[: stop - top])
