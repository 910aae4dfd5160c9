"""The kernels that place a tile in its design and take that away, each against a naive twin."""

from collections import Counter

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from kernels import patches, votes
from kernels.levelling import BLACK, LEVEL, level


@pytest.mark.parametrize("width", [16, 37])
def test_levelling(rng, width):
    seen, expected = rng.integers(0, 256, (2, 21, width, 4), np.uint8)
    light = rng.uniform([[0.8], [-5]], [[1.2], [5]], (4, 2, width)).astype(np.float32)
    tones = rng.uniform([0.9, -3], [1.1, 3], (3, 2))
    gain, offset = (
        np.array([np.interp(np.arange(21) / 8, range(4), each) for each in light[:, k].T]).T for k in (0, 1)
    )
    wanted = (expected[..., :3] * tones[:, 0] + tones[:, 1]) * gain[..., None] + offset[..., None]
    ratio = (seen[..., :3] + float(BLACK)) / np.maximum(wanted + BLACK, 1)
    naive = np.clip(LEVEL + (ratio - 1) * expected[..., 3:] / 255 * (LEVEL + BLACK), 0, 255)
    assert level(seen, expected, light, 8, tones)[..., :3] == pytest.approx(naive, abs=0.51)


def test_keys(rng):
    cells = np.dstack([rng.integers(0, 256, (20, 24)), np.where(rng.random((20, 24)) < 0.02, 7, 255)]).astype(np.uint8)
    for (y, x), key in np.ndenumerate(votes.keys(cells, 100, 5)):
        own = cells[y : y + 8 : 2, x : x + 10 : 2].reshape(-1, 2)
        assert key < 0 if (own[:, 1] < 255).any() else key == (own[:, 0] < 100) @ 2 ** np.arange(20)


@pytest.mark.parametrize("most_votes", [10**4, 150])
def test_peaks(rng, most_votes):
    keys, shift = rng.integers(1, 3000, (60, 60)), 8
    own, order = keys[21:41, 12:32].astype(np.int32), np.argsort(keys, axis=None)
    starts = np.searchsorted(keys.ravel()[order], np.arange(3001)).astype(np.int32)
    places = ((order // 60 + 30 << shift) + order % 60 + 30).astype(np.uint32)
    asked = [(y, x, np.argwhere(keys == key)) for (y, x), key in np.ndenumerate(own) if (x + y) % 2 == 0]
    sizes = np.array([len(found) for *_, found in asked])
    commonest = max(size for size in range(sizes.max() + 1) if sizes[sizes <= size].sum() <= most_votes)
    offsets = np.vstack([found + 30 - (y, x) for y, x, found in asked if len(found) <= commonest])
    best = Counter(map(tuple, offsets // 2)).most_common(1)[0][0]
    near = offsets[np.abs(offsets // 2 - best).max(1) <= 1]
    assert votes.peaks(own, starts, places, shift, most_votes, 3)[0] == pytest.approx([len(near), *near.mean(0)[::-1]])


@pytest.mark.parametrize(("channels", "step"), [(1, 1), (2, 2), (4, 1), (4, 3)])
def test_sampling_patches(rng, channels, step):
    picture = rng.integers(30, 256, (80, 90, channels), np.uint8)
    picture[60:, :, -1] = 5
    middles, slopes = np.array([[40.3, 30.6], [2, 30], [40, 60]]), np.array([[0.1, 1], [-1, 0.1]])
    found = patches.sample(picture, 24, middles, slopes, 6, step)
    grey = picture[..., :3] @ [77, 150, 29] / 256 if channels == 4 else picture[..., 0].astype(float)
    offsets = np.mgrid[: 6 * step, : 6 * step][::-1] - (6 * step - 1) / 2
    places = np.tensordot(slopes, offsets, 1) + middles[0][:, None, None]
    naive = map_coordinates(grey, places[::-1], order=1).reshape(6, step, 6, step).mean((1, 3))
    assert found[0] == pytest.approx(naive, abs=0.01)
    assert not found[1:].any()


def test_shifts(rng):
    scene = cv2.GaussianBlur(rng.normal(128, 150, (40, 40)).astype(np.float32), (0, 0), 2)
    seen = np.array([0.8 * cv2.getRectSubPix(scene, (16, 16), (20.3, 19.8)), scene[:16, :16]])
    wanted, slopes = (
        np.array([cv2.getRectSubPix(scene, (16, 16), (20, 20)), -scene[:16, :16]]),
        np.array([[0, 2], [-2, 0.1]]),
    )
    moves, sureness = patches.shifts(seen, wanted, slopes, 0.03)

    planes = [cv2.Sobel(wanted[0], cv2.CV_64F, 1 - axis, axis) / 8 for axis in (0, 1)] + [wanted[0], seen[0]]
    *gradient, other, own = ((each := plane[1:-1, 1:-1].ravel().astype(float)) - each.mean() for plane in planes)
    noise = 2 * (1 - np.corrcoef(own, other)[0, 1]) * other.var() + patches.LEAST_NOISE
    spread = np.linalg.inv(np.inner(gradient, gradient) / noise + patches.LEAST_SURENESS * np.eye(2))
    shift = spread @ np.dot(gradient, own * other.std() / own.std() - other) / noise
    assert shift == pytest.approx([0.3, -0.2], abs=0.06)
    assert moves == pytest.approx(np.array([slopes @ shift, [0, 0]]), abs=1e-3)
    assert np.linalg.inv(sureness[0]) == pytest.approx(slopes @ (spread + 0.03**2 * np.eye(2)) @ slopes.T, abs=1e-5)
    assert not sureness[1].any()


def test_normal_equations(rng):
    terms, roots, wanted = rng.normal(size=(9, 4)), rng.normal(size=(9, 2, 2)), rng.normal(size=(9, 2))
    sureness = roots @ roots.transpose(0, 2, 1)
    left, right = patches.normal_equations(terms, sureness, wanted)
    assert left == pytest.approx(np.einsum("nab,ni,nj->aibj", sureness, terms, terms).reshape(8, 8))
    assert right == pytest.approx(np.einsum("nab,ni,nb->ai", sureness, terms, wanted).ravel())
