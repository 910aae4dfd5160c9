import cv2
import numpy as np
import pytest
from skimage.color import deltaE_ciede2000, deltaE_cmc

from acquisition.simulator import tiles
from config.errors import InputError
from kernels.cielab import lab_from_rgb, rgb_from_lab
from service.inspection.check import Classes
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.shade.formulas import FORMULAS
from service.inspection.shade.summary import shifted
from service.inspection.shade.variation import Variation
from service.inspection.shade.words import shift_words
from service.inspection.training.teach import TrainingOptions, teach
from service.verdict import Reason
from tests.recipes import edited

STILL = tiles.TileVariation(0, 0, 0, 0)


def moved(scan, shift, encoding="srgb"):
    """Every pixel shifted in CIELAB; `shift` may vary over the scan."""
    dither = np.random.default_rng(0).random(scan.shape)
    return (rgb_from_lab(lab_from_rgb(scan, encoding) + shift, encoding) + dither).astype(np.uint8)


def lesson(scans, tmp_path, **choices):
    return teach(
        list(map(str, range(len(scans)))), scans.__getitem__, TrainingOptions("tile", ["shade"], **choices), tmp_path
    )


def test_a_shift_is_put_in_a_glaze_technicians_words():
    assert shift_words([-0.8, 0.02, 0.3]) == "0.8 darker, 0.3 yellower"
    assert shift_words([0.3, -1, -0.5]) == "1.0 greener, 0.5 bluer, 0.3 lighter"
    assert shift_words([0, 0.01, 0]) == "no shift"


@pytest.mark.parametrize("method", ["learned", "paper"])
@pytest.mark.parametrize("encoding", ["srgb", "linear"])
def test_the_shift_is_measured_in_cielab_for_the_recipes_encoding(taught, rng, method, encoding):
    design = tiles.TileDesign(1, 300, variation=STILL)
    _, recipe, _ = taught([design.draw(rng) for _ in range(8)], encoding=encoding, method=method)
    fields = inspect(moved(design.draw(rng), [-2, 0, 1], encoding), recipe).fields()
    assert fields["checks"]["shade"]["shift"] == pytest.approx([-2, 0, 1], abs=0.1)
    assert "darker" in fields["detail"].split(", ")[0]


def test_one_ink_that_is_off_is_named_by_its_tone(taught, rng):
    def print_(dark):
        return np.where(rng.random((40, 40, 1)).repeat(5, 0).repeat(5, 1) < 0.3, dark, [190, 170, 150])

    def scan(dark=(90, 70, 60)):
        return rng.normal(print_(dark), 1.5).astype(np.uint8)

    judgement = inspect(scan((97, 68, 60)), taught([scan() for _ in range(12)])[1])
    assert "(dark tones" in judgement.explanation
    assert "redder" in judgement.explanation


@pytest.mark.parametrize("key", [b"tolerance_delta_e = 2", b"class_width_delta_e = 4"])
def test_the_plant_can_state_a_tolerance(tile_recipe, design, rng, key):
    recipe = load_recipe(edited(tile_recipe[0], b"[checks.shade]", b"[checks.shade]\n" + key))
    passes = [
        inspect(design.draw(rng, shift=shift), recipe).passed for shift in ([1.4, 0, 0], [0, 0, 1.6], [0, 2.5, 0])
    ]
    assert passes == [True, True, False]
    assert not inspect(tiles.TileDesign(3, 400).draw(rng), recipe).passed


def test_sensitivity_multiplies_the_score_of_every_check(tile_recipe, slate_recipe, good_tiles, good_slates):
    for (folder, recipe, _), scan in (tile_recipe, good_tiles[0]), (slate_recipe, good_slates[0]):
        before = inspect(scan, recipe)
        after = inspect(scan, load_recipe(edited(folder, b"sensitivity = 1.0", b"sensitivity = 1.25")))
        for name, result in before.checks.items():
            assert after.checks[name].score == pytest.approx(1.25 * result.score)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (lambda x, y: (x - 0.5) * 2.5, "the right side is"),
        (lambda x, y: (y - 0.5) * 2.5, "the trailing side is"),
        (lambda x, y: 2.5 * (abs(x - 0.3) < 0.02), "a band along the belt"),
        (lambda x, y: 2.5 * (abs(y - 0.7) < 0.04), "a band across the belt"),
    ],
)
def test_shade_that_is_uneven_within_a_tile_is_caught_and_described(tile_recipe, design, rng, shape, words):
    y, x = np.indices((400, 400)) / 400
    judgement = inspect(moved(design.draw(rng), shape(x, y)[..., None] * [0, 0, 1]), tile_recipe[1])
    assert judgement.reasons == [Reason.SHADE]
    assert words in judgement.explanation
    assert "yellower" in judgement.explanation
    assert len(judgement.checks["shade"].defects) == 1


def test_light_that_is_always_uneven_is_no_fault(taught, design, rng):
    def scan():
        return (design.draw(rng) * np.linspace(0.9, 1, 400)[:, None]).round().astype(np.uint8)

    _, recipe, _ = taught([scan() for _ in range(20)], checks=["shade"])
    assert sum(inspect(scan(), recipe).passed for _ in range(20)) >= 19


@pytest.mark.parametrize(("number", "faces"), [(1, 2), (3, 6), (5, 12)])
def test_mixed_faces_are_sorted_and_each_tile_is_judged_against_its_own(tmp_path, rng, number, faces):
    design = tiles.TileDesign(number, 300, faces + 1)
    taught = lesson([design.draw(rng, face=face) for face in rng.permutation(6 * faces) % faces], tmp_path)
    assert [face.examples for face in taught.training_set.findings["shade"].faces] == [6] * faces
    recipe = load_recipe(taught.files)
    assert sum(inspect(design.draw(rng, face=i % faces), recipe).passed for i in range(24)) >= 23
    assert not any(inspect(design.draw(rng, "coverage", 1.5, face), recipe).passed for face in range(faces))
    assert "none of the taught faces" in inspect(design.draw(rng, face=faces), recipe).explanation


def test_faces_that_never_repeat_a_print_are_told_apart_by_their_tones(tmp_path, rng):
    def scan(share):
        spots = cv2.resize(rng.random((100, 100)), (200, 200), interpolation=cv2.INTER_NEAREST)[..., None] < share
        return rng.normal(np.where(spots, [90, 70, 60], [190, 170, 150]), 1.5).astype(np.uint8)

    taught = lesson([scan(share) for share in [0.1, 0.5] * 8], tmp_path)
    assert len(taught.training_set.findings["shade"].faces) == 2
    recipe = load_recipe(taught.files)
    passed = [sum(inspect(scan(share), recipe).passed for _ in range(40)) for share in (0.1, 0.3, 0.5)]
    assert passed == pytest.approx([40, 0, 40], abs=3)


def test_a_grain_that_comes_turned_is_no_band(taught, rng):
    def scan():
        return rng.normal(rng.normal(0, 8, (256, 1, 1)) + np.array([170, 140, 110]), 2, (256, 256, 3)).astype(np.uint8)

    _, recipe, _ = taught([scan() for _ in range(20)])
    assert sum(inspect(np.rot90(scan()), recipe).passed for _ in range(20)) >= 18


def test_a_face_with_few_examples_is_learned_and_another_product_is_left_out(tmp_path, rng):
    design, other = tiles.TileDesign(1, 300, 2), tiles.TileDesign(4, 300)
    scans = [design.draw(rng, face=face) for face in [0] * 18 + [1] * 3] + [other.draw(rng) for _ in range(2)]
    taught = lesson(scans, tmp_path)
    assert inspect(design.draw(rng, face=1), load_recipe(taught.files)).passed
    assert taught.training_set.left_out == {21, 22}
    assert not inspect(other.draw(rng), load_recipe(taught.files)).passed


def test_tiles_are_sorted_into_classes_on_faces_not_shown_in_each_and_one_between_is_rejected(taught, rng):
    design, shifts = tiles.TileDesign(2, 300, 2), {1: 0, 7: -3, 12: 3}
    shown = [(1, 0), (1, 1), (7, 0), (12, 1)] * 6
    scans = [design.draw(rng, face=face, shift=[shifts[number], 0, 0]) for number, face in shown]
    folder, recipe, _ = taught(scans, classes=Classes({1: "mid", 7: "dark", 12: "pale"}, [n for n, _ in shown]))
    for face in 0, 1:
        found = [inspect(design.draw(rng, face=face, shift=[shift, 0, 0]), recipe) for shift in (0, -3, 3, 1.5)]
        assert [judgement.fields()["shade_class"] for judgement in found] == [1, 7, 12, 0]
        assert found[1].checks["shade"].measures["class"] == "dark"
    with pytest.raises(InputError, match="only teaching can add"):
        load_recipe(edited(folder, b"12 = ", b"13 = "))


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_the_smallest_shift_reported_holds_for_tiles_that_are_really_shifted(tmp_path, good_tiles, design, rng, method):
    taught = lesson(good_tiles, tmp_path, method=method)
    found, recipe = taught.training_set.findings["shade"], load_recipe(taught.files)
    for shift in np.array([[found.lightness, 0, 0], [-found.lightness, 0, 0], [0, 0, found.hue]]):
        assert sum(inspect(design.draw(rng, shift=1.1 * shift), recipe).passed for _ in range(12)) <= 2
    assert sum(inspect(design.draw(rng, shift=[0.3 * found.lightness, 0, 0]), recipe).passed for _ in range(12)) >= 7


def test_copies_and_classes_that_overlap_are_pointed_out(tmp_path, good_tiles):
    assert "4 scans are copies" in lesson(good_tiles[:1] * 5, tmp_path).notes[0]
    assert "1 and 2 overlap" in lesson(good_tiles, tmp_path, classes=Classes({1: "a", 2: "b"}, [1, 2] * 10)).notes[0]


@pytest.mark.parametrize(
    ("standard", "sample", "published"),
    [  # Sharma, Wu and Dalal, "The CIEDE2000 color-difference formula", 2005, table 1
        ((50, 2.6772, -79.7751), (50, 0, -82.7485), 2.0425),
        ((50, 0, 0), (50, -1, 2), 2.3669),
        ((50, 2.49, -0.001), (50, -2.49, 0.0009), 7.1792),
        ((50, 2.49, -0.001), (50, -2.49, 0.0011), 7.2195),
        ((50, 2.5, 0), (73, 25, -18), 27.1492),
        ((60.2574, -34.0099, 36.2677), (60.4626, -34.1751, 39.4387), 1.2644),
        ((2.0776, 0.0795, -1.135), (0.9033, -0.0636, -0.5514), 0.9082),
    ],
)
def test_ciede2000_gives_the_published_differences(standard, sample, published):
    assert FORMULAS["ciede2000"](np.array(standard, float), np.array(sample, float)) == pytest.approx(
        published, abs=1e-4
    )


@pytest.mark.parametrize(
    ("standard", "sample", "published"),
    [((100, 0, 0), (0, 0, 0), (67.480171, 33.740085)), ((100, -50, 50), (20, 10, -20), (66.320207, 47.038863))],
)
def test_cmc_gives_the_differences_of_lindblooms_calculator(standard, sample, published):
    found = [FORMULAS[name](np.array(standard, float), np.array(sample, float)) for name in ("cmc-1-1", "cmc")]
    assert found == pytest.approx(published, abs=1e-4)


def test_a_steady_product_gets_a_limit_that_spends_its_false_rejects(rng):
    rejected = []
    for _ in range(200):
        summaries = np.array([shifted(np.zeros(48), shift) for shift in rng.normal(0, [0.06, 0.03, 0.03], (120, 3))])
        variation = Variation.of([summaries[:20]])
        distances = np.linalg.norm((summaries[20:] - summaries[:20].mean(0)) @ variation.whiten[0], axis=1)
        rejected += list(distances > variation.limit(0.01))
    assert 0.003 < np.mean(rejected) < 0.015


def test_each_formula_agrees_with_scikit_image(rng):
    standard = rng.uniform([2, -60, -60], [98, 60, 60], (500, 3))
    sample = standard + rng.normal(0, 4, standard.shape)
    assert FORMULAS["ciede2000"](standard, sample) == pytest.approx(deltaE_ciede2000(standard, sample))
    for name, lightness in ("cmc", 2), ("cmc-1-1", 1):
        assert FORMULAS[name](standard, sample) == pytest.approx(deltaE_cmc(standard, sample, kL=lightness))


def test_a_tolerance_in_cmc_allows_more_in_lightness_than_in_hue(tile_recipe, design, rng):
    stated = b'tolerance_delta_e = 1.2\ndelta_e_formula = "cmc"'
    recipe = load_recipe(edited(tile_recipe[0], b'delta_e_formula = "cie76"', stated))
    lighter, redder = (inspect(design.draw(rng, shift=shift), recipe) for shift in ([2, 0, 0], [0, 2, 0]))
    assert (lighter.passed, redder.passed) == (True, False)
    assert lighter.checks["shade"].measures["cmc"] == pytest.approx(0.85, abs=0.2)
