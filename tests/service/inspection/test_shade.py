import numpy as np
import pytest

from acquisition.simulator import tiles
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.part.part import Part
from service.inspection.shade import paper
from service.inspection.shade.features import Eigenspace, part_moments
from service.verdict import Reason


def face(rng, colour=(170, 140, 110)):
    """A part that fills the frame."""
    return (rng.normal(0, 8, (96, 96, 1)) + rng.normal(colour, 2, (96, 96, 3))).astype(np.uint8)


@pytest.mark.parametrize("fault", tiles.FAULTS)
def test_each_shade_fault_is_rejected(tile_recipe, design, rng, fault):
    assert inspect(design.draw(rng, fault), tile_recipe[1]).reasons == [Reason.SHADE]


def test_good_tiles_pass(tile_recipe, design, rng):
    assert sum(not inspect(design.draw(rng), tile_recipe[1]).passed for _ in range(60)) <= 2


@pytest.mark.parametrize("method", ["learned", "paper"])
@pytest.mark.parametrize("window", [3, 5, 7, 9])
def test_every_window_and_method_tells_a_shift_a_blank_and_another_product(taught, rng, method, window):
    _, recipe, _ = taught([face(rng) for _ in range(12)], method=method, window=window)
    assert list(recipe.checks) == ["shade"]
    assert sum(inspect(face(rng), recipe).passed for _ in range(10)) >= 7
    blanks = [np.full((96, 96, 3), colour, np.uint8) for colour in (0, 255, (170, 140, 110))]
    for scan in (
        face(rng, (180, 148, 116)),
        face(rng, (170, 140, 116)),
        face(rng, (60, 90, 200)),
        face(rng)[:40],
        *blanks,
    ):
        assert not inspect(scan, recipe).passed


def test_the_belt_and_the_rim_stay_out_of_the_shade(tile_recipe, good_tiles):
    _, recipe, _ = tile_recipe
    scan = good_tiles[0]
    part = find_part(scan, recipe.header, recipe.finder)
    painted = np.where(part.mask(2)[..., None] > 0, part.pixels, np.uint8([255, 0, 255]))
    assert part_moments(Part(painted, inside=part.inside), 3).mean == pytest.approx(part_moments(part, 3).mean)


def test_eigenchannels_are_uncorrelated_and_keep_hue(rng):
    _, mean, covariance = part_moments(Part(face(rng)), 3)
    space = Eigenspace.of(mean, covariance)
    assert space.axes @ covariance @ space.axes.T == pytest.approx(np.diag(space.variances), abs=1e-6)
    assert (np.diff(space.variances) <= 0).all()
    kept = space.kept(0.95)
    assert space.variances[: kept - 1].sum() < 0.95 * space.variances.sum() <= space.variances[:kept].sum()
    assert np.linalg.norm(space.axes[:, 1]) == pytest.approx(mean[0])


def test_the_golden_sample_is_the_one_most_like_the_others(taught, rng):
    scans = [face(rng, np.add((170, 140, 110), shift)) for shift in (-6, 3, 0, 6, -3)]
    assert taught(scans, method="paper")[1].header.checks["shade"]["golden_sample"] == "2.png"


def test_both_threshold_rules():
    good = np.array([0.98, 0.96, 0.97])
    assert paper.threshold(good, "range", 1.2) == pytest.approx(1 - 1.2 * 0.04)
    assert paper.threshold(good, "sigma", 3) == pytest.approx(0.97 - 3 * 0.01)


def test_a_bad_part_among_the_good_is_named_and_does_not_widen_the_limit(taught, good_tiles, design, rng):
    _, recipe, notes = taught([*good_tiles, design.draw(rng, "hue", 4)])
    assert all(note.startswith("20.png") for note in notes)
    assert any("left out" in note for note in notes)
    assert not inspect(design.draw(rng, "hue", 2), recipe).passed


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_copies_of_one_scan_teach_a_recipe_that_passes_it(taught, rng, method):
    scan = face(rng)
    assert inspect(scan, taught([scan] * 5, method=method)[1]).passed
