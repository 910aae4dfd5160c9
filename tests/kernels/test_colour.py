import numpy as np
import pytest

from kernels.block_means import block_means
from kernels.eigenspace import Histogram, MomentSums, ncc
from kernels.lcv import FEATURES, WEIGHT, WINDOWS, feature_bands
from kernels.tones import BINS, ToneSums
from tests.kernels import naive


def gathered(rgb, window, mask=None):
    """Features and weights by pixel; NaN where no band gave any."""
    mask = np.ones(rgb.shape[:2], np.uint8) if mask is None else mask
    out = np.full((*mask.shape, FEATURES + 1), np.nan)
    for top, left, columns, planes in feature_bands(rgb, mask, window):
        place = out[top : top + len(planes), left : left + columns]
        assert np.isnan(place).all()
        place[:] = planes[:, :, :columns].transpose(0, 2, 1)
    half = window // 2
    return out[half:-half, half:-half]


def moments(bands):
    sums = MomentSums()
    for band in bands:
        sums.add(band)
    return sums.moments()


def picture(kind, shape, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "glaze":
        return rng.normal([180, 150, 120], 3, (*shape, 3)).astype(np.uint8)
    if kind == "wild":
        return rng.integers(0, 256, (*shape, 3), np.uint8)
    palette = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [20, 90, 200], [255, 250, 240]], np.uint8)
    return palette[rng.integers(0, len(palette), shape)]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("kind", ["glaze", "wild", "few colours"])
def test_features_match_the_naive_ones_across_strips_and_bands(window, kind):
    rgb = picture(kind, (window + 10, 275))
    expected, margin = naive.features(rgb, window)
    # Angles are counted in steps of 2**-17, and the polynomial is good to 2e-4 at a right angle.
    sure = margin > window**2 * (1e-5 if kind == "glaze" else 2e-4)
    found = gathered(rgb, window)[..., :FEATURES]
    close = np.isclose(found, expected, rtol=2e-4, atol=2e-5).all(2)
    assert sure.mean() > 0.5
    assert close[sure].all()
    assert close.mean() > 0.98


@pytest.mark.parametrize("window", WINDOWS)
def test_in_a_window_of_one_colour_nothing_varies(window):
    found = gathered(np.full((window, window, 3), [10, 20, 30], np.uint8), window)[0, 0]
    assert (found[:3] == found[3:6]).all()
    assert (found[6:9] == 0).all()


def test_black_has_the_direction_of_grey():
    found = gathered(np.zeros((3, 3, 3), np.uint8), 3)[0, 0]
    assert found[:3] == pytest.approx([0, np.arccos(3**-0.5), np.arccos(3**-0.5)], abs=2e-4)


def test_an_image_smaller_than_the_window_has_no_pixels():
    assert moments(feature_bands(picture("wild", (2, 40)), np.ones((2, 40), np.uint8), 3)).pixels == 0


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(ValueError, match="mask"):
        list(feature_bands(picture("wild", (9, 9)), np.ones((9, 8), np.uint8), 3))


@pytest.mark.parametrize("width", [3, 17, 256, 257, 530])
def test_moments_and_histogram_count_exactly_the_masked_pixels(width):
    rng = np.random.default_rng(width)
    rgb, mask = picture("glaze", (60, width)), (rng.random((60, width)) < 0.7).astype(np.uint8) * 255
    rgb.flags.writeable = False
    planes = gathered(rgb, 3, mask)
    assert (planes[..., WEIGHT] == (mask[1:-1, 1:-1] != 0)).all()
    rows = planes[planes[..., WEIGHT] == 1][:, :FEATURES]

    found = moments(feature_bands(rgb, mask, 3))
    assert found.pixels == len(rows)
    assert found.mean == pytest.approx(rows.mean(0), rel=1e-6)
    scale = np.outer(rows.std(0), rows.std(0))
    assert found.covariance / scale == pytest.approx(np.cov(rows.T, bias=True) / scale, abs=1e-4)

    axes = rng.normal(size=(3, FEATURES)) / rows.std(0)
    to_bins, shape = np.column_stack([axes, 3 - axes @ rows.mean(0)]), np.array([7, 5, 6])
    histogram = Histogram(to_bins, shape)
    for band in feature_bands(rgb, mask, 3):
        histogram.add(band)
    assert histogram.counts.sum() == len(rows)
    assert np.abs(histogram.counts - naive.histogram(rows, to_bins, shape)).sum() <= len(rows) // 1000 + 2


def test_ncc_is_over_the_bins_that_either_occupies():
    rng = np.random.default_rng(0)
    one, other = (rng.integers(0, 100_000, (2, 999)) * (rng.random((2, 999)) < 0.3)).astype(np.int32)
    assert ncc(one, other) == pytest.approx(naive.ncc(one, other))
    assert ncc(one, one * 3) == pytest.approx(1)


@pytest.mark.parametrize("count", [0, 5])
def test_an_empty_or_flat_histogram_is_an_error(count):
    with pytest.raises(ValueError, match="empty or flat"):
        ncc(np.full(4, count, np.int32), np.arange(4, dtype=np.int32))


@pytest.mark.parametrize("packed_pixels", [500, 2**23])
def test_tones_are_the_means_of_equal_shares_of_the_sorted_pixels(rng, monkeypatch, packed_pixels):
    monkeypatch.setattr(ToneSums, "_PACKED_PIXELS", packed_pixels)
    rgb, mask = picture("wild", (50, 300)), (rng.random((50, 300)) < 0.7).astype(np.uint8)
    to_bin = np.array([4, 0, 0, 1, 0, 0, 0, 0, 0, -100.0])
    sums = ToneSums(rgb, to_bin)
    for band in feature_bands(rgb, mask, 3):
        sums.add(band)
    counts = mask[1:-1, 1:-1] > 0
    places = (gathered(rgb, 3)[counts][:, :FEATURES] @ to_bin[:-1] + to_bin[-1]).clip(0, BINS - 1)
    assert sums.sums()[:, :3].sum(0).tolist() == rgb[1:-1, 1:-1][counts].sum(0).tolist()
    assert sums.means(7) == pytest.approx(naive.tone_means(rgb[1:-1, 1:-1][counts], places, 7), abs=0.3)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_block_means_of_a_crop_match_the_naive_ones(rng, channels):
    crop = rng.integers(0, 256, (60, 90, *channels), np.uint8)[3:52, 5:80]
    expected = crop[:45, :70].reshape(9, 5, 10, 7, *channels).mean((1, 3))
    assert block_means(crop, 7, 5) == pytest.approx(expected, abs=0.5)
