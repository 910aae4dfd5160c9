"""One side of a part, to a fraction of a pixel: the steps along rays that cross it, and a curve through them."""

from typing import Any

import numpy as np
from numba import types

from kernels.jit import inlined, kernel, reads, writes
from kernels.sampling import colour_along
from kernels.small_copy import COARSE_TONE

FAR = 4  # pixels to each side, within which a sharp step is complete
TAP_PX = 1.5
END_PX = 3  # of a ray, where an edge is not seen whole
NOISE_STEP, STRONG_STEP = 3, 25  # grey levels. Above the noise, a stronger step counts only a little more
FAINTEST_STEP, STRENGTH_FROM = 1.5, 4  # grey levels
SOFT, SHARP = 0.27, 0.6  # shares of a step that lie within a pixel of its middle
ANY_STEP, GROUND_COUNTS, SOFT_COUNTS, BENT_COUNTS = 0.6, 0.015, 0.1, 0.92  # shares of the evidence
HOPELESS = 0.049  # of the best worth: no strength makes up for less evidence
SAME_WAY_COUNTS = 1.5  # an edge steps the same way on most rays, and print and noise do not
STRAY_PX = 4  # from the curve, at which an edge counts half
MOST_FLOOR = 0.2  # of an edge's step
FIT_ROUNDS, FIT_SPREADS, FIT_LEAST_PX = 5, 3.5, 0.5


@inlined
def _length(a: float, b: float, c: float) -> float:
    return np.sqrt((a * a + b * b + c * c) / 3)


@inlined
def _unlike_ground(colours: Any, line: Any, k: int) -> float:
    return colours[COARSE_TONE[int(line[k, 0])], COARSE_TONE[int(line[k, 1])], COARSE_TONE[int(line[k, 2])]]


@kernel(
    reads("uint8", 3),
    reads("float64", 2),
    *[types.float64] * 2,
    *[reads("float32", 2)] * 2,
    reads("float32", 3),
    writes("float64", 3),
)
def _steps(scan: Any, middles: Any, nx: float, ny: float, columns: Any, rows: Any, colours: Any, out: Any) -> None:
    count = out.shape[2]
    line = np.empty((count + 2 * FAR, 3))
    for ray in range(len(middles)):
        x, y = middles[ray, 0] - count // 2 * nx, middles[ray, 1] - count // 2 * ny
        for k in range(len(line)):
            along = colour_along(scan, x + (k - FAR) * nx, y + (k - FAR) * ny, -ny * TAP_PX, nx * TAP_PX)
            line[k, 0], line[k, 1], line[k, 2] = along
        for k in range(count):
            i, j = k + FAR + 1, k + FAR - 1
            r, g, b = line[i, 0] - line[j, 0], line[i, 1] - line[j, 1], line[i, 2] - line[j, 2]
            near, sign = _length(r, g, b), 1 if r + g + b > 0 else -1
            out[0, ray, k] = near
            if near < FAINTEST_STEP or not END_PX <= k < count - END_PX:
                continue
            i, j = k + 2 * FAR, k
            far = _length(line[i, 0] - line[j, 0], line[i, 1] - line[j, 1], line[i, 2] - line[j, 2])
            parting = _unlike_ground(colours, line, j + 1) - _unlike_ground(colours, line, i - 1)
            i = min(max(int(x + k * nx + 0.5), 0), len(columns) - 1)
            j = min(max(int(y + k * ny + 0.5), 0), len(rows) - 1)
            r -= nx * columns[i, 0] + ny * rows[j, 0]
            g -= nx * columns[i, 1] + ny * rows[j, 1]
            b -= nx * columns[i, 2] + ny * rows[j, 2]
            own = max(_length(r, g, b) - abs(nx) * columns[i, 3] - abs(ny) * rows[j, 3], GROUND_COUNTS * near)
            own = min(near, own)
            clear = own**2 / (own**2 + NOISE_STEP**2) * (1 + own / (own + STRONG_STEP))
            sharp = (min(near, far) / max(near, far, 1e-9) - SOFT) / (SHARP - SOFT)
            out[1, ray, k] = clear * min(max(sharp, SOFT_COUNTS), 1) * (ANY_STEP + min(max(parting, 0), 1))
            out[2, ray, k] = sign * out[1, ray, k]
            out[3, ray, k] = np.log(np.float32(1 + own / STRENGTH_FROM))


def steps(
    scan: np.ndarray,
    middles: np.ndarray,
    normal: np.ndarray,
    reach: int,
    ground_steps: tuple[np.ndarray, np.ndarray],
    colours: np.ndarray,
) -> np.ndarray:
    """(4, rays, 2 reach + 1), outwards: the step over two pixels; the evidence that it is a part's edge; that with the
    step's sign; and the logarithm of as much of the step as is not the ground's.

    Evidence is less if the step is soft, is a thin line or is the ground's own, and more if it leads to the ground.
    ground_steps: by column and by row, (n, 4): the ground's step in each channel, and how far it may differ from that.
    colours: by COARSE_TONE, from -1 for the ground's to 1.
    """
    out = np.zeros((4, len(middles), 2 * reach + 1))
    _steps(scan, middles, *normal, *ground_steps, colours, out)
    return out


@inlined
def _worth(evidence: float, signed: float, logarithms: float, count: int) -> float:
    """Of a curve, from its sums. Its strength is a geometric mean, which a few strong veins do not raise."""
    return (evidence + SAME_WAY_COUNTS * abs(signed)) / count * np.exp(logarithms / count / 2)


@inlined
def _best_line(planes: Any, places: Any, curve: Any) -> float:
    """Every line is tried, since a faint edge is the best step of hardly any ray."""
    count, width = planes.shape[1:]
    best, sums = -1.0, np.empty((3, width))
    for slope in range(-(width // 3), width // 3 + 1):
        sums[:] = 0
        for ray in range(count):
            shift = int(np.floor(slope * places[ray] + 0.5))
            own, to = np.uintp(max(shift, 0)), np.uintp(max(-shift, 0))
            for plane in range(3):
                for k in range(np.uintp(width - abs(shift))):
                    sums[plane, to + k] += planes[plane + 1, ray, own + k]
        for k in range(width):
            worth = _worth(sums[0, k], sums[1, k], sums[2, k], count) if sums[0, k] > HOPELESS * best * count else 0.0
            if worth > best:
                best = worth
                curve[0], curve[1] = k, slope
    return best


@inlined
def _bend(planes: Any, places: Any, slack: int, curve: Any, best: float) -> float:
    """Parabolas through the best steps of three rays take the curve's place if they are worth more."""
    count, width = planes.shape[1:]
    tops = np.zeros(count)
    for ray in range(count):
        most = 0.0
        for k in range(width):
            if planes[1, ray, k] * planes[3, ray, k] > most:
                most, tops[ray] = planes[1, ray, k] * planes[3, ray, k], k
    for spacing in count // 3, count // 5:
        for i in range(count - 2 * spacing):
            j, k = i + spacing, i + 2 * spacing
            slope = (tops[k] - tops[i]) / (places[k] - places[i])
            bend = ((tops[k] - tops[j]) / (places[k] - places[j]) - slope) / (places[j] - places[i])
            linear = slope - bend * (places[i] + places[k])
            constant, evidence, signed, logarithms = tops[i] - places[i] * (linear + places[i] * bend), 0.0, 0.0, 0.0
            for ray in range(count):
                middle = int(np.floor(constant + places[ray] * (linear + places[ray] * bend) + 0.5))
                if slack <= middle < width - slack:
                    at = middle - slack
                    for other in range(at + 1, middle + slack + 1):
                        at = other if planes[1, ray, other] > planes[1, ray, at] else at
                    evidence, signed = evidence + planes[1, ray, at], signed + planes[2, ray, at]
                    logarithms += planes[3, ray, at]
            worth = BENT_COUNTS * _worth(evidence, signed, logarithms, count)
            if worth > best:
                best, curve[0], curve[1], curve[2] = worth, constant, linear, bend
    return best


@kernel(reads("float64", 3), reads("float64", 1), types.intp, writes("float64", 2), writes("float64", 1))
def _trace(planes: Any, places: Any, slack: int, out: Any, curve: Any) -> float:
    count, width = planes.shape[1:]
    total = _bend(planes, places, slack, curve, _best_line(planes, places, curve))
    for ray in range(count):
        near, evidence = planes[0, ray], planes[1, ray]
        expected, best = curve[0] + places[ray] * (curve[1] + places[ray] * curve[2]), 0.0
        for k in range(2, width - 2):
            worth = evidence[k] * (1 + planes[3, ray, k]) / (1 + ((k - expected) / STRAY_PX) ** 2)
            if worth > best and near[k] >= near[k - 1] and near[k] > near[k + 1]:
                # Print beside the edge is taken off. Where there is none, that would pull it to a whole pixel.
                floor = min(MOST_FLOOR * near[k], near[max(k - 3, 0)] + near[min(k + 3, width - 1)])
                weights = moment = 0.0
                for step in range(-2, 3):
                    weight = max(near[k + step] - floor, 0)
                    weights, moment = weights + weight, moment + weight * step
                best, out[0, ray], out[1, ray] = worth, k + moment / weights - width // 2, evidence[k]
    curve[0] -= width // 2
    return total


def trace(planes: np.ndarray, places: np.ndarray, slack: int) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """From `steps`: the parabola that is worth most, its worth, and on each ray the edge near it and its evidence.

    `places` rise within -1 to 1, and heights are from a ray's middle. An edge may stray from a parabola by `slack`.
    """
    out, curve = np.zeros((2, len(places))), np.zeros(3)
    return curve, _trace(planes, places, slack, out, curve), out[0], out[1]


@kernel(reads("float64", 1), reads("float64", 1), writes("float64", 1))
def _fit(places: Any, heights: Any, curve: Any) -> float:
    count, terms = len(places), len(curve)
    misses = np.empty(count)
    powers, normal = np.empty((count, terms)), np.empty((terms, terms + 1))
    for n in range(count):
        for term in range(terms):
            powers[n, term] = powers[n, term - 1] * places[n] if term else 1
    for turn in range(FIT_ROUNDS + 1):
        for n in range(count):
            miss = heights[n]
            for term in range(terms):
                miss -= powers[n, term] * curve[term]
            misses[n] = abs(miss)
        spread = 0.0  # the median, by counting, which for so few is quicker than sorting
        for n in range(count):
            below = 0
            for other in range(count):
                below += misses[other] < misses[n]
            if below <= count // 2:
                spread = max(spread, misses[n])
        if turn == FIT_ROUNDS:
            break
        normal[:] = 0
        for n in range(count):
            if misses[n] <= max(FIT_SPREADS * spread, FIT_LEAST_PX):
                for row in range(terms):
                    normal[row, terms] += powers[n, row] * heights[n]
                    for term in range(terms):
                        normal[row, term] += powers[n, row] * powers[n, term]
        for pivot in range(terms):  # Gauss-Jordan, since Numba's solver needs SciPy's LAPACK
            for row in range(terms):
                share = 0 if row == pivot else normal[row, pivot] / (normal[pivot, pivot] + 1e-12)
                for term in range(terms + 1):
                    normal[row, term] -= share * normal[pivot, term]
        for term in range(terms):
            curve[term] = normal[term, terms] / (normal[term, term] + 1e-12)
    return spread


def fit_curve(places: np.ndarray, heights: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    """A polynomial, lowest power first, and its median miss: least squares, again and again without points far off."""
    if len(places) < 2 * len(start):
        raise ValueError(f"cannot fit {len(start)} terms to {len(places)} points")
    curve = np.array(start, float)
    return curve, _fit(places, heights, curve)
