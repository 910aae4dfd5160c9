from dataclasses import replace

import cv2
import numpy as np
import pytest

from acquisition.simulator import slates
from acquisition.simulator.scene import Placement
from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.plc import record
from service.verdict import RecipeRef, Verdict

SPOTS = "[grades.spot]\nignore = { size = 2.5, count = 2 }\nsecond = { size = 5, count = 1 }\n"
SMALL, MIDDLE, LARGE = 4, 9, 40  # radii in pixels: about 2, 4 and 19 mm across


@pytest.fixture(scope="module")
def clean():
    return slates.draw(np.random.default_rng(5), placement=Placement((300, 600), (1024, 1300), 0, slates.MM_PER_PX))


@pytest.fixture
def judge(slate_recipe):
    def run(scan, tables=""):
        files = RecipeFiles.read(slate_recipe[0])
        return inspect(scan, load_recipe(replace(files, toml=files.toml + tables.encode())))

    return run


def spotted(scan, radii):
    scan = scan.copy()
    for i, radius in enumerate(radii):
        cv2.circle(scan, (600 + 150 * (i % 6), 400 + 150 * (i // 6)), radius, 115, -1)
    return scan


def test_by_default_any_defect_rejects_and_one_that_two_checks_see_is_reported_once(judge, clean):
    fields = judge(spotted(clean, [SMALL])).fields()
    assert sorted(fields["reasons"]) == ["surface", "texture"]
    ((kind, size),) = [(defect["kind"], defect["size_mm"]) for defect in fields["defects"]]
    assert (kind, size) == ("spot", pytest.approx(2.1, abs=0.3))
    chipped = cv2.circle(clean.copy(), (345, 900), 14, 8, -1)
    assert [defect.kind for _, defect in judge(chipped).defects] == ["edge chip"]


@pytest.mark.parametrize(
    ("radii", "grade"),
    [
        ([], 1),
        ([SMALL] * 2, 1),
        ([SMALL] * 3, 2),
        ([SMALL, MIDDLE, SMALL], 2),
        ([SMALL] * 4, 0),
        ([MIDDLE] * 2, 0),
        ([LARGE], 0),
    ],
)
def test_defects_are_ignored_or_second_grade_by_size_and_count(judge, clean, radii, grade):
    judgement = judge(spotted(clean, radii), SPOTS)
    assert len(judgement.defects) == len(radii)
    assert (judgement.passed, judgement.score <= 1) == (grade > 0, grade > 0)
    assert record.result(Verdict(1, RecipeRef(1, ""), 0, judgement), 0).grade == grade


def test_an_allowance_for_one_kind_forgives_no_other_nor_more_than_were_measured(judge, clean):
    any_spot = "[grades.spot]\nignore = { size = 5 }\n"
    assert judge(spotted(clean, [SMALL] * 20), any_spot).passed
    assert not judge(spotted(clean, [SMALL] * 48), any_spot).passed
    assert not judge(cv2.line(spotted(clean, [SMALL]), (700, 900), (900, 1000), 120, 2), any_spot).passed
    crack_from_a_chip = cv2.line(cv2.circle(clean.copy(), (345, 900), 10, 8, -1), (345, 900), (700, 950), 120, 2)
    assert not judge(crack_from_a_chip, '[grades."edge chip"]\nignore = { size = 10 }\n').passed


def test_a_zone_skips_only_what_lies_wholly_within_it(judge, clean):
    zone = "[[skip]]\nacross = [0, 1]\nalong = [0, 0.2]\n"
    assert judge(spotted(clean, [LARGE]), zone).fields()["defects"] == []
    assert judge(spotted(clean, [LARGE]), zone).passed
    assert not judge(cv2.line(clean.copy(), (700, 400), (720, 800), 110, 3), zone).passed


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ("[grades.blob]\n", "grades.blob"),
        ("[grades.spot]\nignore = { sise = 1 }\n", "did you mean size"),
        ("[[skip]]\nacross = [0.5, 0.1]\nalong = [0, 1]\n", "smaller share"),
    ],
)
def test_a_wrong_table_is_named(judge, clean, tables, words):
    with pytest.raises(InputError, match=words):
        judge(clean, tables)


@pytest.mark.parametrize("grey", [40, 150])
@pytest.mark.parametrize("tables", [SPOTS, "[[skip]]\nacross = [0, 1]\nalong = [0, 0.17]\n"])
def test_an_allowed_spot_hides_no_crack_that_runs_from_it(judge, clean, tables, grey):
    spot = cv2.circle(clean.copy(), (600, 400), MIDDLE, 95, -1)
    assert judge(spot, tables).passed
    cracked = judge(np.minimum(spot, cv2.line(np.full_like(spot, 255), (600, 400), (800, 800), grey, 1)), tables)
    assert not cracked.passed
    assert "line" in cracked.explanation
