"""What teaching makes of awkward lessons, and whether its proof tells the truth about the recipe."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from acquisition.simulator.scene import Placement, expose, field
from config.errors import InputError
from config.recipe import Header
from service.inspection.check import TrainingSet
from service.inspection.inspect import inspect
from service.inspection.part.part import Part
from service.inspection.print.teaching import teach_print
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach
from tests.scans import GLAZE, MM_PER_PX, tile


def lesson(scans, checks, **choices):
    names = [f"{number}.png" for number in range(len(scans))]
    return teach(
        names, scans.__getitem__, TrainingOptions("tile", checks, mm_per_px=MM_PER_PX, **choices), Path("tiles")
    )


def left_out(taught):
    return {int(note.partition(".")[0]) for note in taught.notes if "left out" in note}


def passes(taught, scans):
    recipe = load_recipe(taught.files)
    return sum(inspect(scan, recipe).passed for scan in scans)


def crazed(rng):
    """A face that is covered in dark lines and dots of its own, which never repeat."""
    face = np.full((256, 256, 3), GLAZE, np.float32)
    for x, y, dx, dy in rng.integers([0, 0, -30, -30], [256, 256, 30, 30], (25, 4)).tolist():
        cv2.line(face, (x, y), (x + dx, y + dy), (50, 40, 30), 2, cv2.LINE_AA)
        cv2.circle(face, (y, x), 5, (50, 40, 30), cv2.FILLED)
    return expose(rng, face, 2)


def test_a_surface_check_that_catches_nothing_says_so(rng):
    taught = lesson([crazed(rng) for _ in range(12)], ["surface"])
    assert taught.files.header().blind == ["crack", "spot"]
    assert "cannot see crack, spot" in taught.headline()


@pytest.mark.parametrize("conveyor", ["two belts", "rollers"])
def test_a_part_on_any_conveyor_is_never_taken_to_fill_the_frame(rng, conveyor):
    assert lesson([tile(rng, conveyor=conveyor) for _ in range(8)], ["shade"]).files.header().layout == "belt"


def test_a_part_that_is_not_found_is_never_taken_to_fill_the_frame(rng):
    scans = [tile(rng)[:200] for _ in range(8)]
    with pytest.raises(InputError, match="--layout frame"):
        lesson(scans, ["shade"])
    assert lesson(scans, ["shade"], layout="frame").files.header().layout == "frame"


@pytest.mark.parametrize("pattern", ["plain", "stripes", "chequers", "clouds", "crazed"])
def test_a_face_that_fills_the_frame_is_recognised_without_an_option(rng, pattern):
    y, x = np.indices((256, 256))

    def face():
        light = {"stripes": x // 40 % 2, "chequers": (x // 50 + y // 50) % 2, "clouds": field(rng, x.shape, 60) / 2}
        return expose(rng, np.float32(GLAZE) - 50 * np.float32(light.get(pattern, 0 * x))[..., None], 2)

    scans = [crazed(rng) if pattern == "crazed" else face() for _ in range(6)]
    assert lesson(scans, ["shade"]).files.header().layout == "frame"


@pytest.mark.parametrize(
    ("check", "fault", "count"),
    [
        ("geometry", {"chip_mm": 4}, 5),
        ("geometry", {"chip_mm": 4}, 6),
        ("geometry", {"size_mm": (117, 120)}, 6),
        ("shade", {"glaze": (180, 140, 110)}, 6),
        ("surface", {"crack": True}, 2),
    ],
)
def test_up_to_a_third_of_bad_parts_are_named_and_their_like_is_caught(rng, check, fault, count):
    bad = set(rng.choice(20, count, replace=False).tolist())
    taught = lesson([tile(rng, **fault) if number in bad else tile(rng) for number in range(20)], [check])
    assert (left_out(taught), taught.proof.missed) == (bad, [])
    assert passes(taught, (tile(rng, **fault) for _ in range(20))) == 0
    assert passes(taught, (tile(rng) for _ in range(20))) >= 19


def test_a_lesson_of_which_half_is_chipped_fails_its_proof(rng):
    taught = lesson([tile(rng, chip_mm=4 * (number % 2)) for number in range(20)], ["geometry"])
    assert taught.proof.missed == ["edge chip"]


def test_oblong_tiles_that_lie_either_way_round_keep_a_tight_size(rng):
    taught = lesson([tile(rng, (60, 120) if number % 2 else (120, 60)) for number in range(12)], ["geometry"])
    assert taught.proof.missed == []
    assert passes(taught, [tile(rng, (60, 120)), tile(rng, (120, 60))]) == 2
    assert passes(taught, [tile(rng, size) for size in ((60, 116), (116, 60), (57, 120), (120, 57), (120, 120))]) == 0


def test_drips_on_the_belt_do_not_widen_the_edge_tolerance(rng):
    taught = lesson([tile(rng, conveyor="drips") for _ in range(20)], ["geometry"])
    assert passes(taught, (tile(rng, conveyor="drips") for _ in range(20))) >= 19
    assert passes(taught, (tile(rng, conveyor="drips", chip_mm=4) for _ in range(20))) <= 1


def test_blur_is_measured_on_a_face_that_fills_the_frame_and_up_to_its_limit_cracks_are_caught(rng):
    def face(blur_px=0.0, crack=False):
        light = 130 + 14 * field(rng, (256, 256), 3)
        if crack:
            light *= 1 - 0.5 * Placement((2, 26), tuple(rng.uniform(30, 226, 2)), rng.uniform(0, 180), (1, 1)).cover(
                light.shape
            )
        return expose(rng, cv2.GaussianBlur(light, (0, 0), np.hypot(0.6, blur_px)), 2)

    taught = lesson([face() for _ in range(12)], ["surface"])
    recipe = load_recipe(taught.files)
    measured = [inspect(face(blur_px), recipe).focus.blur_px for blur_px in (0.75, 1.0, 1.5)]
    assert measured == pytest.approx([0.75, 1.0, 1.5], abs=0.2)
    assert inspect(face(), recipe).focus.blur_px < recipe.focus.alarm_px <= recipe.focus.limit_px
    assert passes(taught, (face(recipe.focus.limit_px, crack=True) for _ in range(20))) <= 2


def test_a_fixed_print_that_is_mostly_blank_is_laid_where_it_belongs(rng):
    header = Header(name="marble", product="tile", method="learned", layout="frame", false_reject=0.01)
    vein = cv2.polylines(
        np.full((400, 400), 200, np.float32), [np.array([[0, 120], [130, 140], [400, 90]])], False, 90, 5
    )
    vein = cv2.GaussianBlur(cv2.circle(vein, (120, 300), 12, 90, 3), (0, 0), 1)
    parts = [Part(expose(rng, vein, 1.5)) for _ in range(16)]
    shown = TrainingSet(header, ["a"] * 8, parts.__getitem__, lambda items, _: iter(items), 0.01)
    design = teach_print(shown, []).design
    assert max(np.std((design.on(part).expected[..., 0] - vein)[2:-2, 2:-2]) for part in parts[8:]) < 1.5


@pytest.mark.parametrize(("check", "radius_px"), [("surface", 4), ("shade", 40)])
def test_a_mark_that_bad_parts_share_in_one_place_is_not_learned_as_print(rng, check, radius_px):
    design = np.float32(GLAZE) + 6 * field(rng, (300, 300), 9)[..., None]
    marked = design * cv2.circle(np.ones((300, 300), np.float32), (100, 190), radius_px, 0.5, cv2.FILLED)[..., None]
    taught = lesson([expose(rng, marked if number < 6 else design, 2) for number in range(20)], [check])
    assert left_out(taught) == set(range(6))
    assert (passes(taught, [expose(rng, design, 2)]), passes(taught, [expose(rng, marked, 2)])) == (1, 0)
