"""Printed tiles against their design: from the printer's files, from good tiles alone, and from an earlier recipe."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from acquisition.images import read_image, write_image
from acquisition.simulator.masters import veined_master
from acquisition.simulator.printed import PrintedTiles, PrintJob
from acquisition.simulator.setting import Setting
from acquisition.simulator.tiles import MM_PER_PX
from config.errors import InputError
from config.recipe import RecipeFiles
from kernels.cielab import light_from_srgb
from service.inspection.finder import find_part
from service.inspection.inspect import inspect
from service.inspection.overlay import draw_overlay
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach
from service.verdict import Reason

MASTER, JOB = veined_master(1, (900, 1300)), PrintJob(450, scan_px=400)
EARLIER = Path("tests/fixtures/format-1-prints")


def product(design=MASTER, setting=None, **job):
    return partial(PrintedTiles(design, replace(JOB, **job)).draw, setting=setting or Setting("two-belts"))


def lesson(scans, checks=("shade",), designs=()):
    choices = TrainingOptions("tile", checks, mm_per_px=MM_PER_PX, designs=designs)
    return teach(list(map(str, range(len(scans)))), scans.__getitem__, choices, Path("marble"))


def saved(path, picture):
    write_image(path, picture)
    return path


def miss(scan, recipe):
    """In grey levels: how far the scan is from its design, where that is known."""
    part = find_part(scan, recipe.header, recipe.finder)
    assert part.printed.unknown < 0.5
    return cv2.meanStdDev(cv2.blur(part.levelled.grey, (3, 3)), mask=part.levelled.mask(6))[1].item()


@pytest.fixture(scope="module")
def good():
    draw, rng = product(), np.random.default_rng(0)
    return [draw(rng) for _ in range(20)]


@pytest.fixture(scope="module")
def from_file(good, tmp_path_factory):
    taught = lesson(good, None, [saved(tmp_path_factory.mktemp("design") / "master.png", MASTER)])
    assert not taught.proof.missed
    return load_recipe(taught.files)


def test_every_cut_in_any_turn_passes_whether_it_is_dark_or_light(from_file, rng):
    assert sum(inspect(product()(rng), from_file).passed for _ in range(25)) >= 24


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("pinhole", "spot of"),
        ("crack", "line of"),
        ("ink-drop", "ink drop"),
        ("nozzle", "nozzle line"),
        ("smear", "smear"),
        ("missing-ink", "an ink is weak or missing"),
        ("register", "out of register"),
    ],
)
def test_each_fault_of_a_print_is_caught_and_mostly_named(from_file, rng, fault, words):
    judgements = [inspect(product()(rng, fault), from_file) for _ in range(6)]
    assert not any(judgement.passed for judgement in judgements)
    assert sum(words in judgement.explanation for judgement in judgements) >= 3


def test_a_smear_is_found_on_a_faint_print(tmp_path, rng):
    faint = cv2.convertScaleAbs(MASTER, alpha=0.25, beta=0.75 * MASTER.mean())
    draw = product(faint)
    recipe = load_recipe(lesson([draw(rng) for _ in range(12)], ["surface"], [saved(tmp_path / "m.png", faint)]).files)
    assert sum(inspect(draw(rng), recipe).passed for _ in range(10)) == 10
    assert all("smear" in inspect(draw(rng, "smear"), recipe).explanation for _ in range(6))


def test_a_dark_tile_in_linear_values_is_judged_as_well_as_in_srgb(tmp_path, rng):
    def draw(*fault, **options):
        light = light_from_srgb(product()(rng, *fault, **options) / 255) * 255 / 8
        return np.rint(rng.normal(light, 0.3)).clip(0).astype(np.uint8)

    scans, file = [draw() for _ in range(12)], saved(tmp_path / "master.png", MASTER)
    choices = TrainingOptions("tile", ["shade", "surface"], mm_per_px=MM_PER_PX, encoding="linear", designs=[file])
    recipe = load_recipe(teach(list(map(str, range(12))), scans.__getitem__, choices, tmp_path).files)
    assert sum(inspect(draw(), recipe).passed for _ in range(10)) >= 9
    assert not any(inspect(draw("pinhole"), recipe).passed for _ in range(8))
    lighter = inspect(scan := draw(shift=[4, 0, 0]), recipe)  # an eighth of the light halves it
    assert lighter.checks["shade"].measures["shift"] == pytest.approx([2, 0, 0], abs=0.4)
    assert np.abs(draw_overlay(scan, recipe, lighter)[50:350, 450:750].astype(int) - scan[50:350, 50:350]).mean() < 3


def test_a_shade_is_measured_against_this_very_cut(from_file, rng):
    for _ in range(4):
        judgement = inspect(product()(rng, shift=[-1.5, 0, 1]), from_file)
        assert judgement.reasons == [Reason.SHADE]
        assert judgement.checks["shade"].measures["shift"] == pytest.approx([-1.5, 0, 1], abs=0.55)


def test_the_most_similar_product_and_a_tile_that_missed_the_printer_are_rejects(from_file, rng):
    for design in MASTER[:, ::-1].copy(), np.zeros_like(MASTER) + MASTER.mean((0, 1)).astype(np.uint8):
        judgement = inspect(product(design)(rng), from_file)
        assert "nor a cut from the design" in judgement.explanation
        assert judgement.fields()["checks"]["surface"]["unknown_share"] == 1


def test_the_overlay_has_the_expected_picture_beside_the_scan_and_aligned(from_file, rng):
    scan = product()(rng, "ink-drop")
    overlay = draw_overlay(scan, from_file, inspect(scan, from_file))
    assert np.abs(overlay[50:350, 450:750].astype(int) - scan[50:350, 50:350]).mean() < 3


@pytest.mark.parametrize("form", ["small", "large", "cmyk.tif", "cmyk.jpg"])
def test_a_file_of_any_resolution_and_in_inks_teaches_alike(good, tmp_path, rng, form):
    if form.startswith("cmyk"):
        Image.fromarray(MASTER).convert("CMYK").save(
            path := tmp_path / form, **{"quality": 95} if "jpg" in form else {}
        )
    else:
        zoom = {"small": 0.7, "large": 3.3}[form]
        path = saved(tmp_path / "master.bmp", cv2.resize(MASTER, None, None, zoom, zoom, cv2.INTER_AREA))
    recipe = load_recipe(lesson(good[:10], designs=[path]).files)
    assert miss(product()(rng), recipe) < 1.6


def test_a_file_of_another_product_is_refused_alone_and_among_the_right_ones(good, tmp_path):
    own, other = saved(tmp_path / "own.png", MASTER), saved(tmp_path / "other.png", veined_master(2, (900, 1300)))
    with pytest.raises(InputError, match=r"other\.png: only 0 of the 20 good parts that were sought"):
        lesson(good, designs=[other])
    with pytest.raises(InputError, match=r"other\.png: none of the good parts is found in it"):
        lesson(good, designs=[own, other])


def test_a_face_file_that_no_taught_tile_had_is_known_too(tmp_path, rng):
    tiles = PrintedTiles(MASTER, replace(JOB, faces=8))
    files = [saved(tmp_path / f"{number}.png", file) for number, file in enumerate(tiles.files())]
    recipe = load_recipe(lesson([tiles.draw(rng, face=number % 6) for number in range(12)], designs=files).files)
    assert max(miss(tiles.draw(rng, face=face), recipe) for face in (6, 7)) < 1.6


def test_each_of_many_faces_is_usable_from_few_examples_and_a_new_face_is_a_reject(rng):
    draw = product(faces=21)
    taught = lesson([draw(rng, face=face) for face in [*range(19), *range(19), *range(19), 19]])
    recipe = load_recipe(taught.files)
    assert any("20 faces" in line for line in taught.summary())
    assert max(miss(draw(rng, face=face), recipe) for face in (0, 18, 19)) < 1.6
    assert "none of the taught faces" in inspect(draw(rng, face=20), recipe).explanation


def test_random_cuts_are_joined_and_what_lies_beyond_them_is_said_and_still_judged(rng):
    taught = lesson([product(MASTER[:, :900])(rng) for _ in range(24)], ["surface"])
    recipe = load_recipe(taught.files)
    assert 0.85 < taught.training_set.findings["print"].known < 1
    assert len(recipe.finder.design.sheets) == 1
    assert miss(product(MASTER[:, :900])(rng), recipe) < 1.6

    scan = product(MASTER[200:680, 480:960])(rng)
    part = find_part(scan, recipe.header, recipe.finder)
    assert 0.05 < inspect(scan, recipe).checks["surface"].measures["unknown_share"] < recipe.finder.design.most_unknown
    y, x = (
        np.median(np.argwhere((part.printed.trust == 0) & (part.mask(8) > 0)), axis=0).astype(int) + part.origin[::-1]
    )
    assert inspect(cv2.circle(scan, (int(x), int(y)), 7, (0, 0, 0), -1), recipe).checks["surface"].defects
    assert "is not in the design" in inspect(product(MASTER[200:680, 720:1200])(rng), recipe).explanation


def test_a_few_faces_that_came_once_are_named_and_let_no_other_print_pass(rng):
    draw = product(faces=9)
    taught = lesson([draw(rng, face=face) for face in [*range(5)] * 4 + [5, 6]])
    assert [note.split(":")[0] for note in taught.notes if "no other part has its print" in note] == ["20", "21"]
    assert "none of the taught faces" in inspect(draw(rng, face=8), load_recipe(taught.files)).explanation


def test_a_white_tile_with_only_a_few_specks_is_placed(tmp_path, rng):
    sparse = np.full_like(MASTER, 235)
    sparse[:, :350] = MASTER[:, :350]
    for x, y in rng.integers([400, 0], [1300, 900], size=(16, 2)).tolist():
        cv2.circle(sparse, (x, y), int(rng.integers(3, 7)), (120, 110, 90), -1)
    good = [product(sparse[:, :620])(rng) for _ in range(10)]
    recipe = load_recipe(lesson(good, designs=[saved(tmp_path / "master.png", sparse)]).files)
    assert max(miss(product(sparse[:, 400:])(rng), recipe) for _ in range(8)) < 1.6


def test_a_highlight_and_the_reliefs_of_several_moulds_are_normal_if_teaching_showed_them(tmp_path, rng):
    draw = product(moulds=3, highlight=20)
    recipe = load_recipe(lesson([draw(rng) for _ in range(20)], None, [saved(tmp_path / "master.png", MASTER)]).files)
    assert sum(inspect(draw(rng), recipe).passed for _ in range(20)) >= 19
    assert not any(inspect(draw(rng, fault), recipe).passed for fault in ("crack", "pinhole", "ink-drop"))


@pytest.mark.parametrize("turns", [0, 1])
def test_an_oblong_is_found_whichever_way_its_file_lies_and_with_oblong_pixels(tmp_path, rng, turns):
    def draw():
        return cv2.resize(product(setting=Setting(format="oblong"))(rng), None, None, 1, 1.2)

    scans, file = [draw() for _ in range(10)], saved(tmp_path / "master.png", np.rot90(MASTER, turns))
    choices = TrainingOptions("tile", ["shade"], mm_per_px=(0.33, 0.275), designs=[file])
    recipe = load_recipe(teach(list("0123456789"), scans.__getitem__, choices, tmp_path).files)
    assert max(miss(draw(), recipe) for _ in range(4)) < 1.6


def test_a_hexagon_is_placed_in_each_of_its_turns(tmp_path, rng):
    draw = product(setting=Setting(format="hexagon"), falloff=0)
    recipe = load_recipe(lesson([draw(rng) for _ in range(10)], designs=[saved(tmp_path / "m.png", MASTER)]).files)
    for degrees in 0, 60, 120:
        turn = cv2.getRotationMatrix2D((200, 200), degrees, 1)
        assert miss(cv2.warpAffine(draw(rng), turn, (400, 400), borderMode=cv2.BORDER_REPLICATE), recipe) < 2


def test_a_black_fleck_of_the_print_at_the_edge_is_no_chip(tmp_path, rng):
    flecked = MASTER.copy()
    for x, y in rng.integers([1300, 900], size=(90, 2)).tolist():
        cv2.circle(flecked, (x, y), 24, (0, 0, 0), -1)
    tiles = PrintedTiles(flecked, JOB)
    files = lesson([tiles.draw(rng) for _ in range(16)], ["geometry"], [saved(tmp_path / "m.png", flecked)]).files
    recipe, scans = load_recipe(files), [tiles.draw(rng) for _ in range(20)]
    without = replace(recipe, finder=replace(recipe.finder, design=None))

    def notched(by):
        return sum(find_part(scan, by.header, by.finder).outline.bulge.min() < -1.5 for scan in scans)

    assert notched(recipe) == 0 < notched(without)
    assert not any(inspect(tiles.draw(rng, "edge-chip"), recipe).passed for _ in range(5))


def test_a_mapped_design_is_not_copied_and_judges_alike(good, tmp_path):
    lesson(good[:6], designs=[saved(tmp_path / "master.png", MASTER)]).files.write(tmp_path / "recipe")
    read, mapped = (load_recipe(way(tmp_path / "recipe")) for way in (RecipeFiles.read, RecipeFiles.mapped))
    (sheet,) = mapped.finder.design.sheets
    assert (sheet.flags.owndata, sheet.flags.writeable, sheet.ctypes.data % 64) == (False, False, 0)
    assert (mapped.version, inspect(good[7], mapped).score) == (read.version, inspect(good[7], read).score)


@pytest.mark.parametrize("name", ["both", "shade"])
def test_a_recipe_of_format_1_with_two_faces_gives_the_verdicts_that_it_gave(name):
    recipe, passed = load_recipe(RecipeFiles.read(EARLIER / name)), json.loads((EARLIER / "passed.json").read_text())
    assert len(recipe.finder.design.sheets) == 2
    assert {scan: inspect(read_image(EARLIER / f"scans/{scan}.png"), recipe).passed for scan in passed[name]} == passed[
        name
    ]
