import cv2
import numpy as np
import pytest

from acquisition.simulator import slates
from acquisition.simulator.scene import Placement, expose
from config.errors import InputError
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.verdict import Reason
from tests.recipes import edited


def scene(rng, belt=20, part=150, skew=0.0, size=(300, 200), centre=(250, 200)):
    placement = Placement(size, centre, skew, (1, 1))
    return expose(rng, belt + (part - belt) * placement.cover((400, 500)), 2), placement


@pytest.fixture
def recipe(taught, rng):
    return taught([scene(rng, skew=skew)[0] for skew in (-1, -0.5, 0, 0.5, 1)], checks=["geometry"])[1]


@pytest.mark.parametrize(("belt", "part"), [(20, 150), (235, 90), (60, 95)])
def test_corners_are_found_on_a_darker_or_lighter_belt_at_any_skew(taught, rng, belt, part):
    recipe = taught([scene(rng, belt, part)[0] for _ in range(5)], checks=["geometry"])[1]
    for skew in -5, -0.3, 0, 2, 5:
        scan, placement = scene(rng, belt, part, skew, centre=(230.3, 190.6))
        judgement = inspect(scan, recipe)
        assert judgement.passed
        assert judgement.checks["geometry"].measures["corners"] == pytest.approx(placement.corners_px, abs=0.75)


@pytest.mark.parametrize(("at", "kind"), [((250, 100), "edge chip"), ((100, 100), "corner"), ((400, 250), "edge chip")])
def test_a_chip_is_found_once_where_it_is(recipe, rng, at, kind):
    scan = cv2.circle(scene(rng)[0], at, 12, 20, -1)
    (defect,) = inspect(scan, recipe).checks["geometry"].defects
    x, y, width, height = defect.box
    assert defect.kind == kind
    assert np.hypot(x + width / 2 - at[0], y + height / 2 - at[1]) < 16


def test_a_part_of_another_size_is_rejected(recipe, rng):
    judgement = inspect(scene(rng, size=(295, 200))[0], recipe)
    assert [defect.kind for defect in judgement.checks["geometry"].defects] == ["size"]


def test_only_one_whole_part_is_inspected(recipe, rng):
    whole = scene(rng)[0]
    two, cracked = np.vstack([whole, whole]), cv2.line(whole.copy(), (200, 0), (260, 399), 20, 4)
    for scan in scene(rng, part=20)[0], whole[:280], whole[:, 120:], two, cracked, whole[150:250, 150:350], whole[:9]:
        assert inspect(scan, recipe).reasons == [Reason.NOT_WHOLE]


def test_dirt_and_a_guide_rail_are_not_parts(recipe, rng):
    scan = cv2.circle(scene(rng)[0], (450, 30), 6, 200, -1)
    scan[:, 8:30] = 200
    assert inspect(scan, recipe).passed


def test_nail_holes_are_learned_and_filled_whichever_end_comes_first(slate_recipe, rng):
    _, recipe, _ = slate_recipe
    learned = sorted((x * 300 - 150, y * 600 - 300) for x, y, _ in recipe.finder.settings.holes)
    assert np.array(learned) == pytest.approx(np.array(sorted(slates.HOLES_MM.tolist())), abs=0.7)
    scan = slates.draw(rng)
    for turned in scan, scan[::-1, ::-1].copy():
        part = find_part(turned, recipe.header, recipe.finder)
        assert part.grey[part.mask(2) > 0].min() > 125
        assert inspect(turned, recipe).passed


@pytest.mark.parametrize("fault", ["missing", "moved", "extra", "half blocked"])
def test_a_wrong_nail_hole_is_rejected(slate_recipe, rng, fault):
    placement = slates.place(rng)
    scan = slates.draw(rng, placement=placement)
    x, y = placement.to_scan(slates.HOLES_MM)[1].astype(int).tolist()
    if fault != "extra":
        right = 1 if fault == "half blocked" else 20
        scan[y - 20 : y + 20, x - 20 : x + right] = scan[y + 20 : y + 60, x - 20 : x + right]
    if fault in ("moved", "extra"):
        cv2.circle(scan, (x + 30, y), 10, 8, -1)
    assert {defect.kind for defect in inspect(scan, slate_recipe[1]).checks["geometry"].defects} == {"hole"}


def drawn(corners, rng, lens=0.0):
    """A polygon, drawn eight times larger for exact edges, and then seen through a lens."""
    fine = np.full((3200, 4000), 20, np.uint8)
    cv2.fillPoly(fine, [np.rint(np.array(corners) * 8).astype(np.int32)], 150)
    y, x = np.indices((400, 500), np.float32)
    swell = 1 + lens * ((x - 250) ** 2 + (y - 200) ** 2) / 250**2
    light = cv2.resize(fine, (500, 400), interpolation=cv2.INTER_AREA).astype(np.float32)
    return expose(rng, cv2.remap(light, 250 + (x - 250) * swell, 200 + (y - 200) * swell, cv2.INTER_LINEAR, None, 1), 2)


@pytest.mark.parametrize("skew", [0, 0.1, 3])
def test_sizes_are_right_to_a_tenth_of_a_pixel_even_when_blurred_and_in_brighter_light(recipe, rng, skew):
    for width in 299.6, 300.0, 300.25, 300.5:
        scan = cv2.GaussianBlur(scene(rng, part=220, skew=skew, size=(width, 200.3))[0], (0, 0), 0.8)
        measures = inspect(scan, recipe).checks["geometry"].measures
        assert (measures["width"], measures["length"]) == pytest.approx((width, 200.3), abs=0.1)


@pytest.mark.parametrize(
    ("corners", "words"),
    [
        ([(100, 100), (400, 100), (404, 300), (104, 300)], "squareness is off by +"),
        (
            [*((x, 100 - 3 * (1 - ((x - 250) / 150) ** 2)) for x in range(100, 401, 10)), (400, 300), (100, 300)],
            "straightness",
        ),
        ([(100, 100), (400, 100), (400, 240), (330, 300), (100, 300)], "corner of"),
    ],
)
def test_a_part_that_leans_bows_or_is_broken_is_named_so(recipe, rng, corners, words):
    judgement = inspect(drawn(corners, rng), recipe)
    assert judgement.reasons == [Reason.GEOMETRY]
    assert words in judgement.explanation


def test_lens_distortion_is_no_defect_and_hides_no_chip(taught, rng):
    def scan():
        return drawn(np.array([(70, 60), (430, 60), (430, 340), (70, 340)]) + rng.uniform(-8, 8, 2), rng, lens=0.06)

    recipe = taught([scan() for _ in range(12)], checks=["geometry"])[1]
    assert all(inspect(scan(), recipe).passed for _ in range(10))
    chipped = scan()
    edge = int(np.argmax(chipped[:, 250] > 90))
    assert [d.kind for _, d in inspect(cv2.circle(chipped, (250, edge), 6, 20, -1), recipe).defects] == ["edge chip"]


def test_calibres_sort_by_width_and_a_part_in_none_is_rejected(taught, rng):
    folder, *_ = taught([scene(rng)[0] for _ in range(5)], checks=["geometry"])
    recipe = load_recipe(edited(folder, b"# calibres = ", b"calibres = { 1 = [294, 298], 2 = [298, 302] } #"))
    found = [inspect(scene(rng, size=(width, width / 1.5))[0], recipe) for width in (293.5, 295, 301, 303)]
    assert [(each.passed, each.fields()["calibre_class"]) for each in found] == [
        (False, 0),
        (True, 1),
        (True, 2),
        (False, 0),
    ]
    with pytest.raises(InputError, match="overlap"):
        load_recipe(edited(folder, b"# calibres = ", b"calibres = { 1 = [294, 299], 2 = [298, 302] } #"))


def test_a_grade_that_allows_the_worst_measure_does_not_hide_another(taught, rng):
    folder, *_ = taught([scene(rng)[0] for _ in range(5)], checks=["geometry"])
    recipe = load_recipe(edited(folder, b"# [grades.spot]", b"[grades.size]\nsecond = { size = 4.0 }\n#"))

    def bowed(bottom):
        top = [(x, 100 - 3 * (1 - ((x - 250) / 150) ** 2)) for x in range(100, 401, 10)]
        return drawn([*top, (400, bottom), (100, bottom)], rng)

    assert [inspect(bowed(bottom), recipe).grade for bottom in (300, 295)] == [2, 0]
