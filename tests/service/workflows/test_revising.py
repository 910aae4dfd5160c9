"""Accepting and reverting, called as a page would call them: with no terminal."""

import shutil

import numpy as np
import pytest

from acquisition.images import read_image
from config.errors import InputError
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.edits import with_edits
from service.workflows import revising
from service.workflows.progress import SILENT
from service.workflows.training import Request, train
from tests.daemon import exported, tilegate, write_line
from tests.scans import saved

NEAR, FAR, NOT_WHOLE, DARK = "1", "2", "3", "3-11"


@pytest.fixture(scope="module")
def rejects(tmp_path_factory, good_tiles, design):
    """A line that has rejected a tile just off shade, one far off, a blank scan, and eight dark tiles."""
    folder, rng = tmp_path_factory.mktemp("line"), np.random.default_rng(7)
    request = Request("tile", checks=["geometry", "shade"], out=folder / "oak")
    train([saved(folder / "good", good_tiles)], [], request, SILENT)
    with (folder / "oak/recipe.toml").open("a") as header:
        header.write("[grades.spot]\nignore = { size = 2.0 }\n")
    near, far, *dark = (design.draw(rng, shift=shift) for shift in ([0, 0.7, 0], [0, 0, 9], *[[-5, 0, 0]] * 8))
    saved(folder / "scans", [near, far, near * 0 + 90, *dark])
    source = {"kind": "replay", "images": "scans", "parts": 11, "parts_per_minute": 600}
    assert tilegate("run", write_line(folder, "oak", source, deadline_ms=9000)).returncode == 0
    return folder


@pytest.fixture
def config(rejects, tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: None)  # it would slow the tests that follow
    return shutil.copytree(rejects, tmp_path / "line") / "line.toml"


def accept(config, parts, shade_class=None, consent=lambda _: True):
    return revising.accept(config, [parts], shade_class, SILENT, consent)


def revert(config):
    return revising.revert(config, None, None, SILENT, lambda _: True)


def files(config):
    return RecipeFiles.read(config.parent / "oak")


def changed(proposal):
    return [each.was["id"] for each in proposal.preview if each.changed]


@pytest.mark.parametrize(("parts", "cause"), [(NOT_WHOLE, "was not inspected"), (FAR, "too far from the good parts")])
def test_a_part_that_is_no_borderline_case_cannot_be_accepted(config, parts, cause):
    with pytest.raises(InputError, match=cause):
        accept(config, parts)


def test_without_consent_the_preview_is_given_and_nothing_is_changed(config, capsys):
    before, offered = files(config).version, []
    assert accept(config, NEAR, consent=offered.append) is None
    assert (changed(offered[0]), files(config).version, capsys.readouterr().out) == ([1], before, "")


def test_a_new_shade_class_keeps_what_was_accepted_and_edited_before(config, design, rng):
    accept(config, NEAR)
    accept(config, DARK, "2:dark")
    scans = [*(read_image(config.parent / f"scans/0{n}.png") for n in (0, 1)), design.draw(rng, shift=[-5, 0, 0])]
    recipe = load_recipe(files(config))
    assert [inspect(scan, recipe).shade_class for scan in scans] == [1, 0, 2]
    assert recipe.header.grades == {"spot": {"ignore": {"size": 2.0}}}


def test_a_revert_goes_back_one_version_and_each_change_is_recorded(config):
    first = files(config).version
    accept(config, NEAR)
    assert (changed(revert(config)), files(config).version) == ([1], first)
    with pytest.raises(InputError, match="no earlier version"):
        revert(config)
    assert [each["what"] for each in exported(config, "--what", "changes")] == ["in force", "accepted 1", "reverted"]


def test_edits_carry_over_to_a_recipe_that_is_taught_again(tmp_path):
    as_taught, edited = "[a]\nx = 1\ny = 2\n[b]\nz = 3\n", b"\xef\xbb\xbf[a]\r\nx = 1\r\ny = 9\r\n[c]\r\nw = 4\r\n"
    new = RecipeFiles(tmp_path, b"[a]\nx = 5 # learned\ny = 6\n[b]\nz = 7\n", b"")
    assert with_edits(new, as_taught, edited).toml.split() == b"[a] x = 5 # learned y = 9 [c] w = 4".split()
