import cv2
import numpy as np
import pytest

from kernels import lines, rim
from kernels.detail import BACKGROUND, clip_detail, pool_detail, take_detail
from tests.kernels import naive


@pytest.mark.parametrize(("shape", "cell"), [((96, 48), 16), ((24, 40), 8), ((18, 18), 2), ((16, 17), 1)])
def test_detail_matches_the_naive_one_in_any_band(rng, shape, cell):
    level, mask = rng.integers(10_000, 50_000, shape, np.uint16), rng.integers(0, 256, shape, np.uint8)
    whole = naive.detail(level, BACKGROUND)
    clipped = (whole / 9000 * lines.DETAIL_UNIT).clip(-lines.DETAIL_LIMIT, lines.DETAIL_LIMIT) * mask / 255
    for band in range(len(level)), range(cell), range(2 * cell, len(level)):
        found, own = take_detail(level, band), whole[band.start : band.stop]
        dark, light, energy = pool_detail(found, cell, 9000)
        assert dark == pytest.approx(naive.cell_peaks(-own, cell).clip(0), abs=0.51)
        assert light == pytest.approx(naive.cell_peaks(own, cell).clip(0), abs=0.51)
        assert energy == pytest.approx(
            np.abs(own).clip(0, 9000).reshape(len(dark), cell, -1, cell).mean((1, 3)), abs=0.51
        )
        unread = lines.MARGIN - lines.REACH
        expected = np.pad(clipped, lines.MARGIN)[band.start + unread : band.stop + 2 * lines.MARGIN - unread]
        assert clip_detail(found, mask, band, 9000)[unread:-unread] == pytest.approx(expected, abs=1.1)


@pytest.mark.parametrize(("shape", "cell"), [((272, 336), 16), ((136, 40), 8), ((20, 34), 2)])
def test_lines_match_the_naive_ones_across_tiles(rng, shape, cell):
    detail = rng.choice([-lines.DETAIL_LIMIT, 0, 300, lines.DETAIL_LIMIT], shape).astype(np.int16)
    detail[10], detail[:, 20] = lines.DETAIL_LIMIT, -lines.DETAIL_LIMIT
    gains = rng.integers(1000, 6800, lines.DIRECTIONS, np.int16)
    expected = naive.lines(detail, gains, cell, lines.STEPS, lines.ENDS, lines.STEEP)
    assert lines.pool_lines(np.pad(detail, lines.MARGIN), gains, cell) == pytest.approx(expected, abs=3 / 64)


def test_gains_bring_every_direction_of_a_grain_to_the_same_spread(rng):
    detail = (rng.normal(0, 400, (200, 200)) + rng.normal(0, 300, (200, 1))).astype(np.int16)
    places = np.arange(10, 190), rng.integers(10, 150, 180)
    gains = lines.line_gains(lines.sample_ridges(np.pad(detail, lines.MARGIN), *places))
    for gain, along, steep in zip(gains, lines.STEPS, lines.STEEP, strict=True):
        sums = sum(np.roll(detail.astype(float), step, (0, 1)) for step in along)
        ridge = sums - (np.roll(sums, 2, steep) + np.roll(sums, -2, steep)) / 2
        assert ridge.std() * gain / 65536 == pytest.approx(lines.LINE_UNIT, rel=0.15)


@pytest.fixture(params=["part", "noise"])
def mask(request, rng):
    y, x = np.indices((70, 90))
    part = (x + y / 8 > 22) & (y - x / 9 < 45) & (np.hypot(x - 60, y - 20) > 6)
    return (part if request.param == "part" else part & (rng.random(x.shape) < 0.8)).astype(np.uint8) * 255


def test_filling_matches_the_naive_one_and_leaves_the_mask_as_it_was(rng, mask):
    plane, coarse = rng.integers(0, 30000, (80, 96), np.uint16), rng.uniform(0, 30000, (4, 6))
    expected, before = plane.astype(int), mask.copy()
    stretched = cv2.resize(coarse, mask.shape[::-1]).round()
    expected[:70, :90] = naive.fade_out(np.where(mask, plane[:70, :90], stretched), mask, rim.REACH)
    rim.fill_outside(plane, mask, coarse)
    assert plane == pytest.approx(expected, abs=1)
    assert (mask == before).all()


@pytest.mark.parametrize("rim_px", [0, 1, 7, 100])
def test_taking_the_rim_off_is_an_erosion(mask, rim_px):
    square = np.ones((2 * rim_px + 1,) * 2, np.uint8)
    assert (rim.without_rim(mask, rim.edges_of(mask), rim_px) == cv2.erode(mask, square, borderValue=[0])).all()
