"""`recipe accept` on a line that is not running, after it has rejected some parts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from acquisition.images import list_images, read_image
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from tests.daemon import exported, tilegate, write_line
from tests.scans import saved, tile

NOBODY = 65534


@pytest.fixture(scope="module")
def rejects(tmp_path_factory):
    """A line whose recipe has tolerances of 1 mm in width and 1.5 mm at the edge.

    It has rejected: 1, a chip of 2 mm; 2 to 4, tiles 1.4, 2.8 and 5 mm narrow.
    """
    folder, rng = tmp_path_factory.mktemp("line"), np.random.default_rng(0)
    saved(folder / "good", [tile(rng) for _ in range(12)])
    saved(folder / "scans", [tile(rng, chip_mm=2), *(tile(rng, (120 - off, 120)) for off in (1.4, 2.8, 5))])
    options = "--product", "tile", "--checks", "geometry", "--mm-per-px", 0.5
    assert tilegate("train", "good", *options, "--out", "recipe", cwd=folder).returncode == 0
    config = write_line(folder, "recipe", {"kind": "replay", "images": "scans", "parts": 4, "parts_per_minute": 600})
    assert tilegate("run", config).returncode == 0
    assert [record["reasons"] for record in exported(config)] == [["geometry"]] * 4
    return folder


@pytest.fixture
def line(rejects, tmp_path):
    return shutil.copytree(rejects, tmp_path / "line")


def accept(line, parts, **options):
    return tilegate("recipe", "accept", line / "line.toml", parts, "--yes", **options)


def geometry(line):
    return RecipeFiles.read(line / "recipe").header().checks["geometry"]


def test_only_the_limit_that_was_exceeded_is_loosened_and_each_is_shown(line, rng):
    before, said = geometry(line), accept(line, 1).stdout
    assert [key for key, value in geometry(line).items() if value != before[key]] == ["edge_tolerance"]
    assert "checks.geometry.edge_tolerance goes from 1.5 to " in said
    assert "checks.geometry.width_tolerance stays 1\n" in said
    assert "with an edge chip of 4 × 10 mm" in said
    recipe = load_recipe(RecipeFiles.read(line / "recipe"))
    assert inspect(read_image(line / "scans/00.png"), recipe).passed
    assert not inspect(tile(rng, (118.6, 120)), recipe).passed


@pytest.mark.parametrize("steps", [[2, 3, 4], [2, "3-4"], ["2-4"]])
def test_the_cap_is_measured_from_the_limits_as_first_taught(line, steps):
    *_, last = (accept(line, parts) for parts in steps)
    assert not inspect(read_image(line / "scans/03.png"), load_recipe(RecipeFiles.read(line / "recipe"))).passed
    assert (last.returncode, "3 times what was first taught" in last.stderr) == (2, True)


def test_an_accept_after_which_the_proof_would_fail_is_refused(line):
    before, refused = geometry(line), accept(line, 3)
    assert (refused.returncode, geometry(line)) == (2, before)
    assert "would fail its proof" in refused.stderr


def test_a_recipe_whose_folder_has_another_name_keeps_its_own(line):
    (line / "recipe").rename(line / "moved")
    write_line(line, "moved", {"kind": "replay", "images": "scans"})
    assert accept(line, 1).returncode == 0
    assert RecipeFiles.read(line / "moved").header().name == "recipe"


def test_the_files_keep_their_owner_and_mode(line):
    def owners():
        found = {path: path.stat() for path in (line / "recipe", *(line / "recipe").rglob("*"))}
        return {path: (each.st_uid, each.st_gid, each.st_mode) for path, each in found.items()}

    if os.geteuid() == 0:
        for path in line.rglob("*"):
            os.chown(path, NOBODY, NOBODY)
    before = owners()
    assert accept(line, 1, umask=0o027).returncode == 0
    assert owners() == before
    assert {path.stat().st_uid for path in (line / "state").rglob("*")} == {(line / "state").stat().st_uid}


_KILLED_WRITER = """
import os, sys
from pathlib import Path
from config.recipe import RecipeFiles

left = int(sys.argv[3])

def kill_before_a_rename(event, _):
    global left
    if event == "os.rename" and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)

files = RecipeFiles.read(Path(sys.argv[1]))
sys.addaudithook(kill_before_a_rename)
files.write(Path(sys.argv[2]))
"""


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_between_the_renames_leaves_one_whole_recipe(line, tile_recipe, renames):
    folder, versions = line / "recipe", [RecipeFiles.read(each).version for each in (line / "recipe", tile_recipe[0])]
    assert subprocess.run([sys.executable, "-c", _KILLED_WRITER, tile_recipe[0], folder, str(renames)]).returncode == -9
    assert load_recipe(RecipeFiles.read(folder)).version == versions[renames]


def test_a_recipe_of_format_1_judges_as_before_and_can_accept_a_part(tmp_path):
    folder = shutil.copytree(Path("tests/fixtures/format-1-lesson"), tmp_path / "recipe")
    recipe, scans = load_recipe(RecipeFiles.read(folder)), list(map(read_image, list_images(folder / "lesson")))
    assert all(inspect(scan, recipe).passed for scan in scans)
    narrow = np.delete(scans[0], [70, 71, 72], axis=1)
    saved(tmp_path / "scans", [narrow])
    assert tilegate("run", write_line(tmp_path, folder, {"kind": "replay", "images": "scans", "parts": 1})).stdout
    assert "width_tolerance goes from" in accept(tmp_path, 1).stdout
    assert inspect(narrow, load_recipe(RecipeFiles.read(folder))).passed
