import numpy as np
import pytest

from kernels import fade, lines
from kernels.detail import clip_detail, pool_detail
from tests.kernels import naive


@pytest.mark.parametrize(("shape", "cell"), [((32, 48), 16), ((24, 40), 8), ((6, 18), 2), ((5, 17), 1)])
def test_detail_matches_the_naive_one(rng, shape, cell):
    level, background = rng.integers(0, 65536, (2, *shape), np.uint16)
    detail, mask = level.astype(int) - background, rng.integers(0, 256, shape, np.uint8)
    dark, light, energy = pool_detail(level, background, cell, 20000)
    assert (dark == naive.cell_peaks(-detail, cell).clip(0)).all()
    assert (light == naive.cell_peaks(detail, cell).clip(0)).all()
    assert energy == pytest.approx(np.abs(detail).clip(0, 20000).reshape(len(dark), cell, -1, cell).mean((1, 3)))
    expected = (detail / 9000 * lines.DETAIL_UNIT).clip(-lines.DETAIL_LIMIT, lines.DETAIL_LIMIT) * mask / 255
    assert clip_detail(level, background, mask, 9000) == pytest.approx(np.pad(expected, lines.MARGIN), abs=1.01)


@pytest.mark.parametrize(("shape", "cell"), [((272, 336), 16), ((136, 40), 8), ((20, 34), 2)])
def test_lines_match_the_naive_ones_across_tiles(rng, shape, cell):
    detail = rng.choice([-lines.DETAIL_LIMIT, 0, 300, lines.DETAIL_LIMIT], shape).astype(np.int16)
    detail[10], detail[:, 20] = lines.DETAIL_LIMIT, -lines.DETAIL_LIMIT
    gains = rng.integers(1000, 6800, lines.DIRECTIONS, np.int16)
    expected = naive.lines(detail, gains, cell, lines.STEPS, lines.ENDS, lines.STEEP)
    assert lines.pool_lines(np.pad(detail, lines.MARGIN), gains, cell) == pytest.approx(expected, abs=3 / 64)


def test_gains_bring_every_direction_of_a_grain_to_the_same_spread(rng):
    detail = (rng.normal(0, 400, (200, 200)) + rng.normal(0, 300, (200, 1))).astype(np.int16)
    gains = lines.line_gains(np.pad(detail, lines.MARGIN), np.arange(10, 190), rng.integers(10, 150, 180))
    for gain, along, steep in zip(gains, lines.STEPS, lines.STEEP, strict=True):
        sums = sum(np.roll(detail.astype(float), step, (0, 1)) for step in along)
        ridge = sums - (np.roll(sums, 2, steep) + np.roll(sums, -2, steep)) / 2
        assert ridge.std() * gain / 65536 == pytest.approx(lines.LINE_UNIT, rel=0.15)


def test_fading_matches_the_naive_one(rng):
    plane, (y, x) = rng.integers(0, 30000, (70, 90), np.uint16), np.indices((70, 90))
    mask = ((x + y / 8 > 22) & (y - x / 9 < 45) & (np.hypot(x - 60, y - 20) > 6)).astype(np.uint8) * 255
    expected = naive.fade_out(plane, mask, fade.REACH)
    fade.fade_out(plane, mask)
    assert (plane == expected).all()
