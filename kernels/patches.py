"""Small patches of two pictures, how far each is shifted, and the sums from which a smooth map is fitted to that."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes

LEAST_LIKENESS = 0.4  # of two patches, for their shift to count
MOST_SHIFT = 1.5  # samples, in one round
LEAST_NOISE, LEAST_SURENESS = 0.1, 0.05
MOST_TAPS = 3  # each way, from which a sample of several pixels is read


@inlined
def _value(pixels: Any, at: Any, channels: int) -> Any:
    """A pixel's first value, or the grey of RGBA."""
    if channels < 4:
        return np.float32(pixels[at])
    red, green, blue = np.intp(pixels[at]), np.intp(pixels[at + np.uintp(1)]), np.intp(pixels[at + np.uintp(2)])
    return np.float32(77 * red + 150 * green + 29 * blue) / np.float32(256)


@inlined
def _fill(picture: Any, channels: int, known: int, x: float, y: float, slopes: Any, step: int, out: Any) -> bool:
    side, taps, pixels = len(out), min(step, MOST_TAPS), picture.reshape(-1)
    height, width = picture.shape[:2]
    right, below, first = np.uintp(channels), np.uintp(width * channels), -(side * taps - 1) / 2
    a, b, c, d = (
        slopes[0, 0] * step / taps,
        slopes[0, 1] * step / taps,
        slopes[1, 0] * step / taps,
        slopes[1, 1] * step / taps,
    )
    reach_x, reach_y = -first * (abs(a) + abs(b)), -first * (abs(c) + abs(d))
    if not (reach_x <= x < width - 1.01 - reach_x and reach_y <= y < height - 1.01 - reach_y):
        return False
    out[:] = 0
    least = 255
    for row in range(side * taps):
        line, px, py = out[row // taps], x + first * a + (first + row) * b, y + first * c + (first + row) * d
        for column in range(side):
            for _ in range(taps):
                left, top = np.intp(px), np.intp(py)  # signed, since AVX2 is slow to make a float of an unsigned
                across, down = np.float32(px - left), np.float32(py - top)
                at = np.uintp(top) * below + np.uintp(left) * right
                upper, lower = _value(pixels, at, channels), _value(pixels, at + below, channels)
                upper += (_value(pixels, at + right, channels) - upper) * across
                lower += (_value(pixels, at + below + right, channels) - lower) * across
                line[column] += upper + (lower - upper) * down
                least = min(least, pixels[at + right - np.uintp(1)])
                px, py = px + a, py + c
    out *= np.float32(1 / taps**2)
    return least >= known


@kernel(reads("uint8", 3), types.intp, *[reads("float64", 2)] * 2, types.intp, writes("float32", 3))
def _sample(picture: Any, known: int, middles: Any, slopes: Any, step: int, out: Any) -> None:
    for i in range(len(middles)):
        x, y = middles[i, 0], middles[i, 1]
        if picture.shape[2] == 4:
            is_whole = _fill(picture, 4, known, x, y, slopes, step, out[i])
        else:
            is_whole = _fill(picture, min(picture.shape[2], 3), known, x, y, slopes, step, out[i])
        if not is_whole:
            out[i] = 0


def sample(
    picture: np.ndarray, known: int, middles: np.ndarray, slopes: np.ndarray, side: int, step: int
) -> np.ndarray:
    """float32 (middles, side, side), whose samples are `step` pixels apart along the columns of `slopes`.

    picture: uint8 (height, width, channels), of which the first channel is read, or the grey of RGBA. A patch is all 0
    unless it lies within the picture, where the last channel is at least `known`.
    """
    out = np.empty((len(middles), side, side), np.float32)
    _sample(picture, known, np.ascontiguousarray(middles), np.ascontiguousarray(slopes), step, out)
    return out


@kernel(*[reads("float32", 3)] * 2, reads("float64", 2), types.float64, writes("float64", 2), writes("float64", 3))
def _shifts(seen: Any, wanted: Any, slopes: Any, surest: float, shifts: Any, sureness: Any) -> None:
    side = seen.shape[1]
    count = (side - 2) ** 2
    for i in range(len(seen)):
        own, other = seen[i], wanted[i]
        sx = sy = sw = ss = xx = xy = yy = xw = yw = xs = ys = ww = ws = s2 = 0.0
        for y in range(1, side - 1):
            for x in range(1, side - 1):
                rising, falling = other[y - 1, x + 1] - other[y + 1, x - 1], other[y + 1, x + 1] - other[y - 1, x - 1]
                gx = (falling + rising + 2 * (other[y, x + 1] - other[y, x - 1])) / 8
                gy = (falling - rising + 2 * (other[y + 1, x] - other[y - 1, x])) / 8
                w, s = np.float64(other[y, x]), np.float64(own[y, x])
                sx, sy, sw, ss, xx, xy, yy = sx + gx, sy + gy, sw + w, ss + s, xx + gx * gx, xy + gx * gy, yy + gy * gy
                xw, yw, xs, ys = xw + gx * w, yw + gy * w, xs + gx * s, ys + gy * s
                ww, ws, s2 = ww + w * w, ws + w * s, s2 + s * s
        ww, ws, s2 = ww - sw * sw / count, ws - sw * ss / count, s2 - ss * ss / count
        likeness = ws / np.sqrt(max(ww * s2, 0) + 1e-3)
        if likeness <= LEAST_LIKENESS:
            continue
        gain, noise = np.sqrt(ww / s2), 2 * (1 - likeness) * ww / count + LEAST_NOISE
        pull_x = (gain * (xs - sx * ss / count) - xw + sx * sw / count) / noise
        pull_y = (gain * (ys - sy * ss / count) - yw + sy * sw / count) / noise
        xx, yy = (xx - sx * sx / count) / noise + LEAST_SURENESS, (yy - sy * sy / count) / noise + LEAST_SURENESS
        xy = (xy - sx * sy / count) / noise
        size = xx * yy - xy * xy
        xx, xy, yy = yy / size, -xy / size, xx / size  # now the shift's covariance
        u = min(max(xx * pull_x + xy * pull_y, -MOST_SHIFT), MOST_SHIFT)
        v = min(max(xy * pull_x + yy * pull_y, -MOST_SHIFT), MOST_SHIFT)
        a, b, c, d, xx, yy = slopes[0, 0], slopes[0, 1], slopes[1, 0], slopes[1, 1], xx + surest**2, yy + surest**2
        shifts[i, 0], shifts[i, 1] = a * u + b * v, c * u + d * v
        xx, xy, yy = (
            a * a * xx + 2 * a * b * xy + b * b * yy,
            a * c * xx + (a * d + b * c) * xy + b * d * yy,
            c * c * xx + 2 * c * d * xy + d * d * yy,
        )
        size = xx * yy - xy * xy
        sureness[i, 0, 0], sureness[i, 1, 1] = yy / size, xx / size
        sureness[i, 0, 1] = sureness[i, 1, 0] = -xy / size


def shifts(seen: np.ndarray, wanted: np.ndarray, slopes: np.ndarray, surest: float) -> tuple[np.ndarray, np.ndarray]:
    """By Lucas and Kanade: how far each patch `seen` lies from its `wanted`, and the inverse covariance of that.

    Both are 0 for patches that are unlike. `slopes` takes samples to the units of the result, and `surest` is the
    least spread, in samples, that a shift is credited with.
    """
    found = np.zeros((len(seen), 2)), np.zeros((len(seen), 2, 2))
    _shifts(seen, wanted, np.ascontiguousarray(slopes), surest, *found)
    return found


@kernel(reads("float64", 2), reads("float64", 3), reads("float64", 2), writes("float64", 3), writes("float64", 2))
def _normal_equations(terms: Any, sureness: Any, wanted: Any, left: Any, right: Any) -> None:
    count = terms.shape[1]
    for i in range(len(terms)):
        own, xx, xy, yy = terms[i], sureness[i, 0, 0], sureness[i, 0, 1], sureness[i, 1, 1]
        for j in range(count if xx else 0):
            right[0, j] += own[j] * (xx * wanted[i, 0] + xy * wanted[i, 1])
            right[1, j] += own[j] * (xy * wanted[i, 0] + yy * wanted[i, 1])
            for block, weight in enumerate((xx, xy, yy)):
                row = left[block, j]
                for k in range(count):
                    row[k] += own[k] * (weight * own[j])


def normal_equations(terms: np.ndarray, sureness: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the least squares in which terms @ weights is to be `wanted`. The weights for x come first, then those for y.

    terms: (n, count). sureness: (n, 2, 2), the inverse covariance of each of `wanted`, which is (n, 2).
    """
    count = terms.shape[1]
    blocks, right, left = np.zeros((3, count, count)), np.zeros((2, count)), np.empty((2 * count, 2 * count))
    _normal_equations(*map(np.ascontiguousarray, (terms, sureness, wanted)), blocks, right)
    left[:count, :count], left[:count, count:], left[count:, count:] = blocks
    left[count:, :count] = blocks[1]
    return left, right.ravel()
