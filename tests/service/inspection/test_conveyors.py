"""Finding and measuring tiles of each format on each conveyor. They are small, at half a millimetre a pixel."""

from typing import get_args

import cv2
import numpy as np
import pytest

from acquisition.simulator.bodies import BISCUIT, draw_body, outline_mm
from acquisition.simulator.conveyors import Conveyor
from acquisition.simulator.scene import Placement, expose, field
from config.errors import InputError
from config.simulation import ConveyorKind
from service.inspection.inspect import inspect
from service.inspection.part.edge_points import edge_points
from service.inspection.recipe import load_recipe
from service.inspection.training.finder import find_layout
from service.verdict import Reason
from tests.recipes import edited

SHAPE, SCALE, LENGTH = (420, 420), (0.5, 0.5), 160
GLAZE = np.array([185, 170, 150], np.float32)
SQUARE = outline_mm("square", LENGTH)


def scan(
    rng,
    corners=SQUARE,
    damage=None,
    *,
    kind="flat",
    edge="cut",
    dirty=False,
    turn=0,
    skew=10,
    face="plain",
    glaze=GLAZE,
):
    place = Placement((0, 0), tuple(210 + rng.uniform(-4, 4, 2)), turn + rng.uniform(-skew, skew), SCALE)
    light = glaze * (1 + 0.01 * field(rng, SHAPE, 6))[..., None]
    if face == "veined":  # as dark as the bed
        light += (22 - light) * np.clip(2 - 40 * np.abs(field(rng, SHAPE, 90)), 0, 1)[..., None]
    if face == "bordered":  # in a navy that is nearly as dark as the bed
        panel = Placement((LENGTH - 12,) * 2, place.centre_px, place.skew_degrees, SCALE).cover(SHAPE)
        light += (np.array([25, 35, 60], np.float32) - light) * (1 - panel)[..., None]
    ground = Conveyor(np.random.default_rng(3), kind, SCALE[0]).draw(rng, SHAPE, dirty)
    body = draw_body(rng, corners, place, SHAPE, edge, damage)
    return expose(rng, cv2.GaussianBlur(body.on(ground, light, 3), (0, 0), 0.6), 1.5)


@pytest.fixture
def teach(taught, rng):
    def run(*arguments, checks=("geometry",), **options):
        return taught([scan(rng, *arguments, **options) for _ in range(10)], checks=checks, mm_per_px=SCALE)

    return run


def kinds(judgement):
    return {defect.kind for _, defect in judgement.defects}


@pytest.mark.parametrize(("kind", "face"), [*((kind, "veined") for kind in get_args(ConveyorKind)), ("dirty", "plain")])
def test_on_each_conveyor_a_tile_is_measured_and_its_damage_found_though_dirt_has_come(teach, rng, kind, face):
    recipe = teach(kind=kind, face=face)[1]
    assert not recipe.header.blind
    for dirty in False, True, True:
        judgement = inspect(scan(rng, kind=kind, face=face, dirty=dirty), recipe)
        assert judgement.passed
        assert judgement.checks["geometry"].measures["side_lengths"] == pytest.approx([LENGTH] * 4, abs=0.2)
    for damage, name in ("edge-chip", "edge chip"), ("glaze-chip", "edge chip"), ("corner", "corner"):
        assert name in kinds(inspect(scan(rng, damage=damage, kind=kind, face=face), recipe))
    for stretch in (0.99, 1), (1, 1.02):
        assert kinds(inspect(scan(rng, SQUARE * stretch, kind=kind, face=face), recipe)) == {"size"}


def test_a_tile_with_a_dark_printed_border_is_measured_to_its_own_edge(teach, rng):
    bordered = {"kind": "two-belts", "face": "bordered"}
    recipe = teach(**bordered)[1]
    judgement = inspect(scan(rng, **bordered), recipe)
    assert judgement.passed
    assert judgement.checks["geometry"].measures["side_lengths"] == pytest.approx([LENGTH] * 4, abs=0.3)
    assert "edge chip" in kinds(inspect(scan(rng, damage="edge-chip", **bordered), recipe))
    assert "size" in kinds(inspect(scan(rng, SQUARE * (1, 1.04), **bordered), recipe))


def test_a_chip_in_a_black_tile_on_a_dark_belt_is_found(teach, rng):
    black = np.full(3, 3, np.float32)
    recipe = teach(glaze=black)[1]
    assert [inspect(scan(rng, damage=each, glaze=black), recipe).passed for each in (None, "edge-chip", "corner")] == [
        True,
        False,
        False,
    ]


def test_a_tile_that_can_hardly_be_seen_is_not_taken_to_fill_the_frame(taught, rng):
    def faint():
        cover = Placement((300, 300), (210, 210), rng.uniform(-3, 3), (1, 1)).cover(SHAPE)
        return expose(rng, cv2.GaussianBlur(14 - 4.5 * cover, (0, 0), 1), 1)

    assert taught([faint() for _ in range(6)], checks=["texture"])[1].header.layout == "belt"


def test_tiles_of_the_belts_own_colour_are_refused(taught, rng):
    def unseen():
        picture = expose(rng, np.full((*SHAPE, 3), 40, np.float32), 2)
        picture[50:370, 50:370][field(rng, (320, 320), 25) > 0.6] = 200
        return picture

    with pytest.raises(InputError, match="edges can be seen"):
        taught([unseen() for _ in range(8)], checks=["geometry"], layout="belt", mm_per_px=SCALE)


@pytest.mark.parametrize("tile_format", ["oblong", "plank"])
def test_width_and_length_are_the_tiles_own_and_the_looser_tolerance_is_the_belts(teach, rng, tile_format):
    corners = outline_mm(tile_format, LENGTH)
    recipe = teach(corners, kind="two-belts", turn=90)[1]
    for turn in 0, 90:
        measures = inspect(scan(rng, corners, kind="two-belts", turn=turn), recipe).checks["geometry"].measures
        assert (measures["width"], measures["length"]) == pytest.approx(np.ptp(corners, axis=0), abs=0.15)
    longer = [inspect(scan(rng, corners * [1, 1.008], kind="two-belts", turn=turn), recipe) for turn in (0, 90)]
    assert [each.passed for each in longer] == [True, False]
    assert "its length is off by +1" in longer[1].explanation


@pytest.mark.parametrize("edge", ["bevelled", "cushioned", "rustic", "rounded"])
def test_each_finish_passes_and_hides_no_damage(teach, rng, edge):
    recipe = teach(edge=edge, checks=["geometry", "shade"], skew=3)[1]
    assert sum(inspect(scan(rng, edge=edge, turn=90 * k), recipe).passed for k in range(8)) >= 7
    for damage in "edge-chip", "corner", "edge-chip", "corner":
        assert Reason.GEOMETRY in inspect(scan(rng, damage=damage, edge=edge), recipe).reasons


TRIANGLE = np.array([[0, -85], [75, 45], [-75, 45.0]])


@pytest.mark.parametrize("corners", [outline_mm("hexagon", LENGTH), outline_mm("round", LENGTH), TRIANGLE])
def test_other_convex_outlines_are_taught_from_the_parts(teach, rng, corners):
    recipe = teach(corners, checks=["geometry", "shade"])[1]
    assert not recipe.header.blind
    assert all(inspect(scan(rng, corners, turn=turn), recipe).passed for turn in (0, 0, 180))
    for bad in scan(rng, corners, "edge-chip"), scan(rng, corners, "corner"), scan(rng, corners * 0.98), scan(rng):
        assert not inspect(bad, recipe).passed


@pytest.mark.parametrize(("gap", "skew"), [(4, 0), (60, 0), (60, 4)])
def test_two_parts_side_by_side_are_refused_by_name(taught, teach, rng, gap, skew):
    def pair():
        tiles = [Placement((150, 150), (200 + way * (75 + gap / 2), 110), way * skew, (1, 1)) for way in (-1, 1)]
        return expose(rng, 20 + 150 * sum(tile.cover((220, 400)) for tile in tiles), 2)

    with pytest.raises(InputError, match="two parts lie side by side"):
        taught([pair() for _ in range(6)], checks=["geometry"])


def test_an_empty_conveyor_holds_no_part(teach, rng):
    recipe = teach(checks=["shade"])[1]
    for kind in get_args(ConveyorKind):
        for seed in range(3):
            empty = expose(rng, Conveyor(np.random.default_rng(seed), kind, 0.5).draw(rng, SHAPE), 2)
            assert inspect(empty, recipe).reasons == [Reason.NOT_WHOLE]


@pytest.mark.parametrize("busy", [0, 25])
def test_a_bump_is_found_on_a_clean_belt_whatever_the_print(taught, rng, busy):
    def tile(height):
        cover = Placement((320, 320), (210, 210), 0, (1, 1)).cover(SHAPE)
        if height:
            cv2.ellipse(cover, (250, 50), (15, height), 0, 0, 360, 1, -1)
        return expose(rng, 20 + cover[..., None] * (GLAZE - 20 + busy * field(rng, SHAPE, 4)[..., None]), 1.5)

    recipe = taught([tile(0) for _ in range(8)], checks=["geometry"], mm_per_px=SCALE)[1]
    assert [kinds(inspect(tile(height), recipe)) for height in (0, 8, 35)] == [set(), {"edge chip"}, {"edge chip"}]


def test_a_large_glaze_chip_is_found_though_the_print_has_flecks_of_its_colour(taught, rng):
    def flecked():
        picture = scan(rng, skew=0)
        for place in rng.integers(90, 330, (6, 2)).tolist():
            cv2.circle(picture, place, 2, BISCUIT.tolist(), -1)
        return picture

    recipe, chipped = taught([flecked() for _ in range(8)], checks=["geometry"], mm_per_px=SCALE)[1], flecked()
    edge = int(np.argmax(chipped[:, 210, 0] > 100))
    chipped[edge : edge + 14, 190:230] = BISCUIT
    assert kinds(inspect(chipped, recipe)) == {"edge chip"}


def test_widely_rounded_corners_can_be_taught(teach):
    turns = np.linspace(0, np.pi / 2, 8)
    arcs = [
        65 * np.sign(SQUARE[k]) - 15 * np.column_stack([np.cos(turns + k * np.pi / 2), np.sin(turns + k * np.pi / 2)])
        for k in range(4)
    ]
    assert not teach(np.vstack(arcs))[1].header.blind


def test_a_trapezoid_fails_on_rectangularity(teach, rng):
    folder, recipe, _ = teach()
    trapezoid = SQUARE + np.array([[0, -2], [0, 2], [0, -2], [0, 2]])  # its left side is the longer
    measures = inspect(scan(rng, trapezoid), recipe).checks["geometry"].measures
    gauged = 2 * (LENGTH - 10) / (LENGTH / 2)
    assert measures["squareness"] == pytest.approx(0, abs=0.1)
    assert measures["side_lengths"] == pytest.approx([160, 160 - gauged, 160, 160 + gauged], abs=0.15)
    assert measures["corner_rectangularity"] == pytest.approx(gauged * np.array([-1, 1, 1, -1]), abs=0.2)
    loose = load_recipe(edited(folder, b"belt_speed_percent = 1.0", b"belt_speed_percent = 5.0"))
    assert inspect(scan(rng, trapezoid), loose).checks["geometry"].words.startswith("its rectangularity is off")


def test_each_sides_straightness_is_given(teach, rng):
    x = np.linspace(-80, 80, 21)
    bowed = np.vstack([np.column_stack([x, -80 - 1.5 * (1 - (x / 80) ** 2)]), SQUARE[2:]])
    measures = inspect(scan(rng, bowed), teach()[1]).checks["geometry"].measures
    assert measures["side_straightness"] == pytest.approx([1.5 * (75 / 80) ** 2, 0, 0, 0], abs=0.1)


def test_a_tolerance_may_be_a_percentage_with_a_cap_about_the_stated_work_size(teach, rng):
    folder, recipe, _ = teach()
    taught = recipe.header.checks["geometry"]

    def passes(tolerance, width):
        files = edited(
            folder, f"width_tolerance = {taught['width_tolerance']}".encode(), b"width_tolerance = " + tolerance
        )
        files = type(files)(
            files.folder, files.toml.replace(f"\nwidth = {taught['width']}".encode(), b"\nwidth = 161"), files.model
        )
        return inspect(scan(rng, SQUARE * [width / LENGTH, 1]), load_recipe(files)).passed

    assert [passes(b"{ percent = 2 }", width) for width in (157.5, 158.1, 163.9, 164.6)] == [False, True, True, False]
    assert [passes(b"{ percent = 2, cap = 1.5 }", width) for width in (159.2, 159.8, 162.8)] == [False, True, False]
    with pytest.raises(InputError, match="width_tolerance"):
        passes(b'"2%"', 160)


def test_a_rig_that_is_out_of_square_is_named_and_parts_are_judged_against_the_good_ones(teach, rng):
    sheared = SQUARE @ [[1, 0], [0.015, 1]]
    _, recipe, notes = teach(sheared, skew=1)
    assert any("out of square" in note for note in notes)
    assert [inspect(scan(rng, corners, skew=1), recipe).passed for corners in (sheared, SQUARE)] == [True, False]


@pytest.mark.parametrize("kind", ["flat", "two-belts", "rails"])
@pytest.mark.parametrize("corners", [SQUARE, outline_mm("round", LENGTH)])
def test_marble_of_the_beds_own_colour_is_not_taken_to_fill_the_frame(rng, kind, corners):
    def marble():
        ground = Conveyor(np.random.default_rng(3), kind, SCALE[0]).draw(rng, SHAPE)
        veins = 120 * np.clip(2 - 40 * np.abs(field(rng, SHAPE, 90)), 0, 1)[..., None]
        body = draw_body(rng, corners, Placement((0, 0), (210, 210), rng.uniform(-5, 5), SCALE), SHAPE, "cut", None)
        return expose(rng, body.on(ground, np.median(ground, axis=(0, 1)) + veins), 1.5)

    scans = [marble() for _ in range(6)]
    try:
        outcome = find_layout(6, scans.__getitem__)
    except InputError as error:
        outcome = str(error)
    assert outcome == "belt" or "ground of another colour" in outcome
    assert find_layout(6, lambda i: scans[i][110:310, 110:310]) == "frame"


@pytest.mark.parametrize("kind", ["rails", "rollers"])
def test_a_plank_is_found_among_dirt_and_one_that_runs_off_the_scan_is_not(teach, rng, kind):
    plank, steel = outline_mm("plank", LENGTH), np.full(3, 150, np.float32)
    recipe = teach(plank, kind=kind, glaze=steel if kind == "rails" else GLAZE)[1]

    def judged(corners, turn):
        return inspect(
            scan(rng, corners, kind=kind, dirty=True, turn=turn, glaze=steel if kind == "rails" else GLAZE), recipe
        )

    for turn in 0, 90, 0, 90:
        assert judged(plank, turn).passed
        for wrong in plank * [1, 1.1], plank * [1.4, 1], plank * [1, 1.2] + [0, 20]:
            assert not judged(wrong, turn).passed


def test_a_tile_whose_sides_lie_near_the_scans_is_not_taken_for_rails(rng):
    for _ in range(6):
        picture = scan(rng, SQUARE * [1, 0.5], kind="rollers", face="veined", skew=0.3)
        bed = edge_points(picture, np.array(SCALE)).bed
        assert bed[0] < 10


def test_a_vein_across_a_corner_is_no_chip_where_the_dirt_is_as_dark_as_the_face(taught, rng):
    grey = np.full(3, 50, np.float32)
    good = [cv2.line(scan(rng, glaze=grey), (100 + 9 * i, 110), (300, 310 - 9 * i), (200,) * 3, 2) for i in range(10)]
    good = [cv2.GaussianBlur(each, (0, 0), 0.6) for each in good]
    recipe, picture = taught(good, checks=["geometry"], mm_per_px=SCALE)[1], scan(rng, glaze=grey, skew=0)
    top, left = (int(np.argmax(line > 40)) for line in (picture[:, 210, 0], picture[210, :, 0]))
    film = np.exp(-(np.hypot(*np.ogrid[-top : 420 - top, -left : 420 - left]) ** 4) / 45**4)[..., None]
    picture = expose(rng, picture + (grey - picture) * film, 1)
    cv2.line(picture, (left + 25, top), (left, top + 25), (200,) * 3, 2)
    assert inspect(cv2.GaussianBlur(picture, (0, 0), 0.6), recipe).passed


def test_a_streak_of_dirt_along_a_side_is_no_bump_and_a_wide_bump_among_dirt_is(teach, rng):
    recipe, picture = teach(face="veined")[1], scan(rng, face="veined", skew=0)
    left = int(np.argmax(np.median(picture[100:300, :, 0], axis=0) > 100))
    picture[:, :left] += (
        50 * np.exp(-(((np.arange(420) - 210) / 90) ** 2))[:, None, None] * np.linspace(0, 1, left)[:, None] ** 3
    ).astype(np.uint8)
    assert inspect(picture, recipe).passed
    bumped = scan(rng, dirty=True, skew=0)
    cv2.ellipse(bumped, (left, 210), (14, 35), 0, 0, 360, GLAZE.tolist(), -1)
    assert kinds(inspect(bumped, recipe)) == {"edge chip"}
