import itertools

import cv2
import numpy as np
import pytest

from kernels import chips, polygon, side_edges, small_copy, straight_edges
from kernels.edge_votes import edge_votes
from kernels.ground import common_steps, read_ground
from kernels.radial_path import radial_path
from kernels.rays import cast_rays
from service.inspection.part.sides import MOST_WAVE, Side, vertices_of
from tests.kernels import naive_outline as naive

NORMAL = np.array([0.28, -0.96])


@pytest.fixture(params=[1, 3])
def scan(request, rng):
    """Blotches of a few colours, with noise."""
    colours = rng.uniform(10, 240, (4, request.param))
    blotches = cv2.resize(rng.normal(size=(6, 7, 4)), (70, 60), interpolation=cv2.INTER_CUBIC).argmax(2)
    return (colours[blotches] + rng.normal(0, 2, (60, 70, request.param))).clip(0, 255).astype(np.uint8)


@pytest.fixture
def ground(scan, rng):
    columns = np.broadcast_to(scan[[0, -1]], (2, 70, 3)).astype(np.float32).copy()
    return columns, rng.normal(0, 3, (2, 60, 3)).astype(np.float32)


def rays(rng, count):
    turns = rng.uniform(0, 7, count)
    return np.column_stack(
        [
            rng.uniform(-2, 72, (count, 2)),
            np.cos(turns),
            np.sin(turns),
            rng.uniform(2, 30, count),
            rng.choice([0, 2.3], count),
        ]
    )


def test_a_small_copy_is_the_mean_of_its_taps(scan, rng):
    rows, columns = rng.integers(60, size=(9, 4)), rng.integers(70, size=(11, 4))
    assert (small_copy.small_copy(scan, rows, columns) == naive.cell_means(scan, rows, columns)).all()


def test_unlikeness_to_the_ground(scan):
    assert small_copy.unlike_ground(scan, (4, 63))[1] == pytest.approx(naive.unlike_ground(scan, (4, 63)), abs=1e-4)


def test_the_strongest_lines_and_their_support(rng):
    points = [rng.uniform([-15, -15, 0, 0], [15, 15, np.pi, 1], (150, 4))]
    for angle, distance in (0.02, 7), (1.3, -4), (3.1, 9):
        x, y = distance + rng.normal(0, 0.4, 30), rng.uniform(-14, 9, 30)
        turned = [x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)]
        points.append(np.column_stack([*turned, rng.normal(angle, 0.04, 30) % np.pi, rng.random(30)]))
    points = np.vstack(points).T.copy()
    lines = straight_edges.strongest_lines(points, 25, 6, 0.1)
    assert lines == pytest.approx(naive.strongest_lines(points, 25, 6))
    for line, along, stretch in zip(lines, *straight_edges.support(points, 25, lines), strict=True):
        expected, ends = naive.support(points, 25, *line)
        assert (along.tolist(), tuple(stretch)) == (pytest.approx(expected.tolist()), ends)


@pytest.mark.parametrize("seed", range(4))
def test_the_polygon_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    angles = np.sort((np.arange(9) * 2 * np.pi / 9 + rng.uniform(0, 0.5, 9)) % (2 * np.pi))
    lines = np.column_stack([angles, rng.uniform(8, 14, 9), rng.uniform(-2, 2, 9), angles])
    area, turns = rng.uniform(-0.1, 0.2, (60, 64)).astype(np.float32), np.array([[0.4, 1.1], [1.2, 2.2]])
    places = np.abs(np.arange(-polygon.reach_needed(area), polygon.reach_needed(area) + 1))
    support = rng.uniform(0, 2, (9, 1)) * (places < rng.uniform(3, 12, (9, 1)))
    worths = {
        some: naive.polygon_worth(lines[list(some)], support[list(some)], turns, area, 0.1, 1.5)
        for count in range(3, 10)
        for some in itertools.combinations(range(9), count)
    }
    found = tuple(polygon.best_polygon(lines, support, turns, area, 0.1, 1.5).tolist())
    assert worths[found] == pytest.approx(max(worths.values()), abs=2)  # the kernel sums whole pixels


def test_steps_and_the_curve_through_them(scan, rng):
    places = np.linspace(-0.9, 0.9, 15)
    middles = np.array([35.0, 30]) + 25 * places[:, None] * NORMAL[::-1] * [-1, 1]
    ground_steps = tuple(rng.uniform(0, 4, (size, 4)).astype(np.float32) for size in (70, 60))
    arguments = scan, middles, NORMAL, 12, ground_steps, rng.uniform(-1, 1, (28, 28, 28)).astype(np.float32)
    planes = side_edges.steps(*arguments)
    assert planes == pytest.approx(naive.steps(*arguments), abs=1e-4)
    curve, worth, *_ = side_edges.trace(planes, places, 0)
    expected, most = naive.trace(planes, places)
    assert [*curve, worth] == pytest.approx([*expected, most])


@pytest.mark.parametrize("terms", [3, 5])
def test_a_curve_is_fitted_without_its_outliers(rng, terms):
    places = np.linspace(-1, 1, 40)
    heights = 2 * places**2 + rng.normal(0, 0.3, 40) - 9 * (rng.random(40) < 0.2)
    start = np.r_[0.2, 0, 1.8, np.zeros(terms - 3)]
    curve, miss = side_edges.fit_curve(places, heights, start)
    expected, median = naive.fit_curve(places, heights, start)
    assert [*curve, miss] == pytest.approx([*expected, median])


def test_depths_of_chips(scan, ground, rng):
    tones, shift = np.indices((64, 64, 64)).T.swapaxes(0, 2), np.array([1.5, 0.5, -1.0])
    palettes = np.array(
        [np.abs(tones - chips.TONE_OF[np.broadcast_to(colour, 3)]).max(3) for colour in scan[[30, 5, 50], 35]]
    ).astype(np.uint8)
    table = rays(rng, 150)
    found = chips.depths(scan, table, ground, palettes, shift)
    assert found.any()
    assert found.tolist() == [
        [naive.depth(scan, ray, ground, palette, shift, foreign) for ray in table]
        for palette, foreign in zip(palettes, chips.FOREIGN, strict=True)
    ]


def test_steps_across_a_side(scan, ground, rng):
    table = rays(rng, 120)
    found = chips.side_steps(scan, table, ground)[:, :3]
    for i, ray in enumerate(table):
        repeated = i % chips.CLEAR_EVERY and np.abs(found[i - 1]).max() > chips.CLEAR_STEP
        assert found[i] == pytest.approx(found[i - 1] if repeated else naive.side_step(scan, ray, ground), abs=1e-3)


def test_the_radial_path_is_the_best_of_all(rng):
    steps, heights = rng.exponential(20, (5, 8)).astype(np.float32), np.log(np.arange(2.0, 10)) * 5
    assert radial_path(steps, heights).tolist() == naive.best_radial_path(steps, heights).tolist()


def test_the_ground_is_read_within_the_scan(scan):
    places = np.array([[-3, 7.6], [68, 31]])
    for place, *found in zip(places, *read_ground(scan, places), strict=True):
        for own, expected in zip(found, naive.read_ground(scan, place), strict=True):
            assert own == pytest.approx(expected)


def test_steps_that_both_readings_have(ground, rng):
    rails = rng.random(70) < 0.2
    assert common_steps(ground[0], rails) == pytest.approx(naive.common_steps(ground[0], rails), abs=1e-3)


def test_votes_of_edges(scan, rng):
    across, along = rng.integers(-300, 300, (2, *scan.shape), np.int16)
    edges, parting = (rng.random((60, 70)) < 0.2).astype(np.uint8), rng.uniform(0, 2, (60, 70)).astype(np.float32)
    arguments = edges, across, along, parting, rng.random(70) < 0.1, (3, 64)
    assert edge_votes(*arguments) == pytest.approx(naive.edge_votes(*arguments), abs=1e-5)


def test_rays_cross_each_side(rng):
    corners, sides = np.array([[20, 10], [400, 40], [460, 200], [300, 330], [5, 290.0]]), []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        half = np.linalg.norm(end - start) / 2
        sides.append(Side((start + end) / 2, (end - start) / 2 / half, half, *np.split(rng.normal(size=8), [3]), 0, 9))
    starts, vertices = [0, 2.5, 0, 0, 4], vertices_of(sides)
    table = [
        np.r_[s.middle, s.along, s.half_px, s.curve, s.waves, start] for s, start in zip(sides, starts, strict=True)
    ]
    found, counts = cast_rays(np.array(table), vertices, MOST_WAVE)
    expected = [naive.rays_of(sides, vertices, k, start) for k, start in enumerate(starts)]
    assert counts.tolist() == list(map(len, expected))
    assert found == pytest.approx(np.vstack(expected))


def test_what_covers_the_ground(scan, ground, rng):
    table = rays(rng, 80)
    found = chips.cover(scan, table, ground, 0.5, 9)
    assert 0 < np.mean(found > 0) < 1
    assert found == pytest.approx(np.array([naive.cover(scan, ray, ground, 0.5, 9) for ray in table]), abs=1e-3)
