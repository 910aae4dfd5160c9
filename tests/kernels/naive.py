"""The kernels as the papers state them, with no thought for speed."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np


def angle(u, v):
    return 2 * np.arcsin(np.linalg.norm(u - v, axis=-1) / 2)


def features(rgb, window):
    """(height - window + 1, width - window + 1, 9), and how far each window's ranking is from a doubtful call."""
    pixels = rgb.astype(float)
    length = np.sqrt((pixels**2).sum(2))
    unit = np.where(length[..., None] > 0, pixels / np.maximum(length, 1)[..., None], 3**-0.5)
    polar = np.dstack([length, angle(unit, [1, 0, 0]), angle(unit, [0, 1, 0])])
    height, width = (side - window + 1 for side in length.shape)
    keep = math.ceil(window**2 / 2)
    out, margin = np.empty((height, width, 9)), np.empty((height, width))
    for y, x in np.ndindex(height, width):
        directions, values = (plane[y : y + window, x : x + window].reshape(-1, 3) for plane in (unit, polar))
        sums = angle(directions[:, None], directions[None]).sum(1)
        ranked = sorted(range(window**2), key=lambda i: (round(sums[i], 9), i))
        common = values[sorted(ranked[:keep], key=lambda i: (values[i, 0], i))[keep // 2]]
        out[y, x] = [*values[window**2 // 2], *common, *np.sqrt(((values - common) ** 2).mean(0))]
        rivals = (directions != directions[ranked[keep - 1]]).any(1)  # equal directions tie exactly
        margin[y, x] = np.abs(sums[rivals] - sums[ranked[keep - 1]]).min(initial=np.inf)
    return out, margin


def histogram(rows, to_bins, shape):
    places = np.floor(rows @ to_bins[:, :-1].T + to_bins[:, -1]).astype(int)
    return np.bincount(np.ravel_multi_index(places.T, shape, mode="clip"), minlength=np.prod(shape))


def ncc(one, other):
    occupied = (one > 0) | (other > 0)
    return np.corrcoef(one[occupied], other[occupied])[0, 1]


def units(grey):
    """LBP code, contrast and Sobel magnitude of each pixel."""
    padded = np.pad(grey.astype(int), 1, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    ring = np.delete(windows.reshape(*grey.shape, 9), 4, axis=2)
    ones = ring >= grey[..., None]
    count = ones.sum(2)
    with np.errstate(invalid="ignore"):
        contrast = np.nan_to_num((ring * ones).sum(2) / count - (ring * ~ones).sum(2) / (8 - count))
    sobel = np.outer([1, 2, 1], [-1, 0, 1])
    gradient = np.hypot((windows * sobel).sum((2, 3)), (windows * sobel.T).sum((2, 3)))
    return ones @ (1 << np.arange(8)), contrast.astype(np.float32), gradient


def tone_labels(greys):
    counts = np.bincount(greys, minlength=256)
    bounds = [256 * i // 20 for i in range(21)]
    peaks = [low + counts[low:high].argmax() for low, high in itertools.pairwise(bounds)]
    centres = np.array([peak for peak in peaks if counts[peak] >= 4] or [0], float)
    for _ in range(30):
        labels = np.searchsorted((centres[1:] + centres[:-1]) / 2, greys)
        centres = np.array([greys[labels == i].mean() if i in labels else c for i, c in enumerate(centres)])
    return labels


def mks(one, other):
    a, b = Counter(one.tolist()), Counter(other.tolist())
    return float(Fraction(sum(abs(a[i] * len(other) - b[i] * len(one)) for i in a | b), len(one) * len(other)))


def split_and_merge(codes, greys, mask, ratio, limit):
    """The regions of one 128 x 128 section, as a set of frozen sets of the blocks that hold pixels."""
    tones = np.zeros(greys.shape, int)
    tones[mask] = tone_labels(greys[mask])

    def inside(blocks):
        chosen = np.zeros((8, 8), bool)
        chosen[tuple(zip(*blocks, strict=True))] = True
        return chosen.repeat(16, 0).repeat(16, 1) & mask

    def square(y, x, side):
        return {(y + j, x + i) for j in range(side) for i in range(side)}

    def leaves(name, y, x, side):
        if side > 1:
            quarters = [(y + j, x + i, side // 2) for j in (0, side // 2) for i in (0, side // 2)]
            samples = [codes[inside(square(*quarter))] for quarter in quarters]
            distances = [mks(a, b) for a, b in itertools.combinations(filter(len, samples), 2)]
            if len(distances) < 2 or max(distances) > ratio * min(distances):
                return {k: v for i, q in enumerate(quarters) for k, v in leaves(4 * name + 1 + i, *q).items()}
        return {name: square(y, x, side)} if inside(square(y, x, side)).any() else {}

    def importance(a, b):
        a, b = inside(a), inside(b)
        if min(a.sum(), b.sum()) < 64:
            return 0.0
        k1, k2 = (np.bincount(tones[region]).max() / region.sum() for region in (a, b))
        w2 = (k1 + k2) / 2 if abs(k1 - k2) < 0.1 else 0.5
        return (1 - w2) * mks(codes[a], codes[b]) + w2 * mks(tones[a], tones[b])

    regions, known = leaves(0, 0, 0, 8), {}
    while True:
        candidates = []
        for a, b in itertools.combinations(sorted(regions), 2):
            if any((y + j, x + i) in regions[b] for y, x in regions[a] for j, i in ((0, 1), (1, 0), (0, -1), (-1, 0))):
                key = frozenset(regions[a]), frozenset(regions[b])
                if key not in known:
                    known[key] = importance(*key)
                candidates.append((known[key], a, b))
        if not candidates or min(candidates)[0] > limit:
            return {frozenset(block for block in blocks if inside([block]).any()) for blocks in regions.values()}
        _, a, b = min(candidates)
        regions[a] |= regions.pop(b)


def spot_contrast(grey, mask, background):
    out = np.zeros(background.shape)
    padded, counts = (np.pad(plane.astype(float), (1, 16 * max(background.shape) + 4)) for plane in (grey, mask))
    for y, x in np.ndindex(*(16 * side for side in background.shape)):
        window = (padded[y : y + 4, x : x + 4] - background[y // 16, x // 16]) * (counts[y : y + 4, x : x + 4] > 0)
        out[y // 16, x // 16] = max(out[y // 16, x // 16], abs(window.mean()))
    return out


def tone_means(pixels, places, tones):
    return np.array([share.mean(0) for share in np.array_split(pixels[np.argsort(places)], tones)])


def detail(level, side):
    padded = np.pad(level.astype(float), side // 2, "symmetric")
    return level - np.lib.stride_tricks.sliding_window_view(padded, (side, side)).mean((2, 3))


def cell_peaks(plane, cell):
    return plane.reshape(len(plane) // cell, cell, -1, cell).max((1, 3))


def lines(detail, gains, cell, steps, ends, steep):
    """From detail with no margin, in floating point."""
    padded, out = np.pad(detail.astype(float), 40), np.zeros((8, *np.array(detail.shape) // cell))

    def at(plane, offset):
        return np.roll(plane, np.negative(offset), (0, 1))

    for along, end, upright, gain in zip(steps, ends, steep, gains, strict=True):
        side = np.array([0, 1] if upright else [1, 0])
        sums = sum(at(padded, step) for step in along) * gain / 65536 / 64
        for light in 0, 1:
            signed = sums if light else -sums
            ridge = signed - np.median([at(signed, -2 * side), signed, at(signed, 2 * side)], axis=0)
            long = ridge + sum(np.max([at(ridge, way * end + k * side) for k in (-1, 0, 1)], axis=0) for way in (-1, 1))
            for kind, plane in (4 * upright + light, ridge), (4 * upright + 2 + light, long):
                out[kind] = np.maximum(out[kind], cell_peaks(plane[40:-40, 40:-40], cell))
    return out


def flat_field(raw, dark, gain):
    rows = np.arange(len(raw)) % len(gain)
    return np.floor((raw - dark[rows].astype(float)) * gain[rows] + 0.5).clip(0, 255)


def fade_out(plane, mask, reach):
    out = plane.astype(int)
    for y, x in np.argwhere(mask == 0):
        near = [
            (step, plane[y + dy * step, x + dx * step])
            for step in range(1, reach + 1)
            for dy, dx in ((0, -1), (0, 1), (-1, 0), (1, 0))
            if 0 <= y + dy * step < len(mask)
            and 0 <= x + dx * step < mask.shape[1]
            and mask[y + dy * step, x + dx * step]
        ]
        if near:
            step, edge = near[0]
            out[y, x] += (int(edge) - out[y, x]) * (reach + 1 - step) // reach
    return out
