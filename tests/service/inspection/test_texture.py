import cv2
import numpy as np
import pytest

from acquisition.simulator import slates
from acquisition.simulator.slate_defects import DEFECTS
from service.inspection.inspect import inspect
from service.verdict import Reason


def paint(rng, grey=167, grain=3):
    """A slate that fills the frame, with strips left over after whole sections."""
    return rng.normal(grey, grain, (300, 410))


def judged(light, recipe):
    return inspect(light.clip(0, 255).astype(np.uint8), recipe)


@pytest.fixture(scope="module")
def recipes(taught):
    rng = np.random.default_rng(0)
    scans = [paint(rng, grey).astype(np.uint8) for grey in np.linspace(160, 174, 10)]
    return {method: taught(scans, "slate", method=method)[1] for method in ("learned", "paper")}


def test_good_slates_pass(slate_recipe, rng):
    assert all(inspect(slates.draw(rng), slate_recipe[1]).passed for _ in range(8))


@pytest.mark.parametrize("kind", DEFECTS)
def test_every_defect_of_the_paper_is_rejected(slate_recipe, kind):
    rng = np.random.default_rng(len(kind))
    assert all(Reason.TEXTURE in inspect(slates.draw(rng, kind), slate_recipe[1]).reasons for _ in range(2))


@pytest.mark.parametrize(("x", "y"), [(0, 0), (406, 296), (126, 126), (390, 10), (14, 270), (254, 62)])
def test_a_spot_is_boxed_anywhere_in_corners_leftover_strips_and_on_borders(recipes, rng, x, y):
    light = paint(rng)
    light[y : y + 4, x : x + 4] -= 35
    (defect,) = judged(light, recipes["learned"]).checks["texture"].defects
    left, top, width, height = defect.box
    assert left <= x + 2 <= left + width <= 410
    assert top <= y + 2 <= top + height <= 300
    assert max(width, height) <= 8


def test_the_paper_method_keeps_its_constants_and_each_of_its_rules_works(recipes, rng):
    recipe = recipes["paper"]
    table = recipe.header.checks["texture"]
    constants = {"split_ratio": 1.1, "merge_limit": 0.75, "darkest": 100, "step": 20, "region_edges": 0.1}
    assert {key: table[key] for key in constants} == constants
    stained, mild, ribbed = paint(rng), paint(rng), paint(rng)
    stained[128:192, 128:192] = rng.normal(135, 1, (64, 64))
    mild[128:192, 128:192] -= 10
    ribbed[128:192, 128:192] += 14 * np.sin(np.arange(64))
    for light, rule in (paint(rng, 90), "darkest"), (stained, "step"), (ribbed, "region_edges"):
        result = judged(light, recipe).checks["texture"]
        assert (result.score > 1, result.measures["rule"]) == (True, rule)
    assert judged(stained, recipe).checks["texture"].defects[0].box == pytest.approx((128, 128, 64, 64), abs=2)
    assert judged(mild, recipe).passed


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_a_blank_or_another_product_of_the_same_grey_never_passes(recipes, rng, method):
    smooth = cv2.GaussianBlur(paint(rng, grain=9), (0, 0), 2)
    for light in np.full((300, 410), 167), paint(rng, grain=12), smooth, paint(rng, 255):
        assert not judged(light, recipes[method]).passed


def test_a_slate_saved_in_colour_is_judged_as_the_grey_one(slate_recipe, rng):
    scan = slates.draw(rng, "lump")
    assert (
        inspect(cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB), slate_recipe[1]).checks == inspect(scan, slate_recipe[1]).checks
    )
