import os
from dataclasses import replace

import numpy as np
import pytest

from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.evaluation import auroc
from service.inspection.inspect import inspect
from service.inspection.limits import learn_limit
from service.inspection.recipe import load_recipe
from service.verdict import CheckResult, Defect, Reason
from tests.recipes import edited


def test_an_edited_limit_counts_and_changes_the_version(tile_recipe, good_tiles):
    folder, recipe, _ = tile_recipe
    tight = load_recipe(edited(folder, b"width_tolerance = ", b"width_tolerance = 0.0001 #"))
    assert tight.version != recipe.version
    assert not inspect(good_tiles[0], tight).passed


def test_a_recipe_saved_on_windows_judges_the_same(tile_recipe, good_tiles):
    files = edited(tile_recipe[0], b"\n", b"\r\n")
    recipe = load_recipe(replace(files, toml=b"\xef\xbb\xbf" + files.toml))
    assert inspect(good_tiles[0], recipe).checks == inspect(good_tiles[0], tile_recipe[1]).checks


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"format = 2", b"format = 99", "format: is 99"),
        (b"window = 3", b"window = 5", "taught with window = 3"),
        (b"width_tolerance", b"width_tolerence", "checks.geometry.width_tolerence: unknown key"),
        (b"\nlimit = ", b"\nlimit = nan #", "checks.shade.limit"),
        (b"\nlimit = ", b"\nlimit = -", "checks.shade.limit"),
        (b"checks.shade", b"checks.gloss", "unknown check"),
        (b'"belt"', b'"frame"', "layout: was belt when taught"),
    ],
)
def test_a_wrong_edit_is_named(tile_recipe, old, new, words):
    with pytest.raises(InputError, match=words):
        load_recipe(edited(tile_recipe[0], old, new))


def test_the_model_of_another_recipe_is_refused(tile_recipe, slate_recipe):
    with pytest.raises(InputError, match="belongs to another recipe"):
        load_recipe(replace(RecipeFiles.read(tile_recipe[0]), model=RecipeFiles.read(slate_recipe[0]).model))


def test_a_failed_write_leaves_the_old_recipe_whole(tile_recipe, slate_recipe, tmp_path, monkeypatch):
    old, new, folder = RecipeFiles.read(tile_recipe[0]), RecipeFiles.read(slate_recipe[0]), tmp_path / "recipe"
    old.write(folder)
    before = sorted(tmp_path.rglob("*"))

    def fill_the_disk(file):
        if os.fstat(file).st_size == len(new.model):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        new.write(folder)
    assert RecipeFiles.read(folder).version == old.version
    assert sorted(tmp_path.rglob("*")) == before


def test_learned_limits_meet_the_false_reject_share(rng):
    exceeded = [rng.normal() > learn_limit(rng.normal(size=10), 0.05, -np.inf)[0] for _ in range(3000)]
    assert np.mean(exceeded) == pytest.approx(0.05, abs=0.012)


def test_two_odd_values_do_not_hide_each_other(rng):
    assert learn_limit([*rng.normal(size=18), 30, 31], 0.01, 0)[1] == [18, 19]


def test_auroc_counts_ties_as_half():
    assert auroc([1, 2], [2, 3]) == 0.875
    assert auroc([], [1]) is None


def test_a_defect_whose_score_is_no_number_is_never_a_pass(tile_recipe, good_tiles):
    class Broken(type(tile_recipe[1].checks["shade"])):
        def __init__(self):
            pass

        def score(self, part):
            return CheckResult.of([Defect("spot", (90, 90, 4, 4), float("nan"), 1.0)], 0.5)

    judgement = inspect(good_tiles[0], replace(tile_recipe[1], checks={"shade": Broken()}))
    assert judgement.reasons == [Reason.INSPECTION_FAILED]
