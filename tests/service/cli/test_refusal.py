"""A recipe that fails its proof, from `train` to the running line."""

import json
import shutil
import subprocess
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from config.line import read_line
from config.recipe import RecipeFiles
from tests.daemon import TILEGATE, Daemon, camera_line, tilegate, write_line
from tests.scans import saved, tile

GEOMETRY = "--product", "tile", "--checks", "geometry", "--mm-per-px", "0.5"


def mixed_sizes(count):
    rng = np.random.default_rng(0)
    return [tile(rng, (side, side)) for side in np.linspace(112, 124, count)]


@pytest.fixture
def mixed(tmp_path):
    return saved(tmp_path / "mixed", mixed_sizes(12))


def test_train_prints_each_plain_fault_that_it_caught_and_the_tolerances(tmp_path, rng):
    good = saved(tmp_path / "good", [tile(rng) for _ in range(10)])
    said = tilegate("train", good, *GEOMETRY, "--out", tmp_path / "recipe").stdout
    for words in "edge_tolerance = 1.5", "40 of 40 with an edge chip of 4 × 10 mm", "corner of 8 mm", "size 2% off":
        assert words in said
    assert "an edge chip of 4 × 10 mm" in (tmp_path / "recipe/report.html").read_text()


def test_a_recipe_that_fails_its_proof_is_refused_with_the_cause_the_cure_and_the_report(mixed, tmp_path):
    refused = tilegate("train", mixed, *GEOMETRY, "--out", tmp_path / "recipe")
    assert (refused.returncode, (tmp_path / "recipe").exists()) == (2, False)
    for words in "a size 2% off", "teach each size by itself", "recipe-refused.html", "--allow-blind":
        assert words in refused.stderr
    assert "too few" in (tmp_path / "recipe-refused.html").read_text()


def test_the_papers_method_prints_its_proof_and_is_not_refused(mixed, tmp_path):
    written = tilegate("train", mixed, *GEOMETRY, "--method", "paper", "--out", tmp_path / "recipe")
    assert (written.returncode, "a size 2% off: too few" in written.stdout) == (0, True)


def test_a_blind_recipe_runs_with_no_alarm_and_says_everywhere_what_it_cannot_see(mixed, tmp_path):
    assert tilegate("train", mixed, *GEOMETRY, "--allow-blind", "--out", tmp_path / "recipe").returncode == 0
    assert 'blind = ["size"]' in (tmp_path / "recipe/recipe.toml").read_text()
    config = write_line(tmp_path, "recipe", {"kind": "replay", "images": "mixed"}, web={"listen": "127.0.0.1:0"})
    doctor = tilegate("doctor", config)
    assert (doctor.returncode, "warn  proof     recipe 1 lets bad parts pass" in doctor.stdout) == (0, True)
    with Daemon(config) as daemon:
        daemon.plc.wait_for_results(1)
        status = tilegate("status", config)
        with urllib.request.urlopen(f"http://127.0.0.1:{daemon.port('web_listening')}/") as page:
            assert b"It cannot see: <b>size</b>" in page.read()
    assert (status.returncode, "it cannot see: size" in status.stdout) == (0, True)
    assert daemon.events("recipe_loaded")[0]["blind"] == ["size"]
    assert "which cannot see: size" in tilegate("watch", input="\n".join(map(json.dumps, daemon.log))).stdout


def test_a_recipe_from_the_line_is_refused_too_unless_it_may_be_blind(tmp_path, tile_recipe, cti, camera):
    scans = mixed_sizes(8)
    config = camera_line(tmp_path, tile_recipe[0], cti, scans[0].shape)
    command = [*TILEGATE, "train", "--from-line", config, "--parts", "8", "--yes", *GEOMETRY]
    with Daemon(config) as daemon:
        daemon.plc.wait_for_state("R")
        for options, code, numbers in ([], 2, [1]), (["--allow-blind"], 0, [1, 2]):
            with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as teacher:
                teacher.stdout.readline()
                for scan in scans:
                    camera.send_live(scan)
                said = teacher.stdout.read()
            assert (teacher.returncode, list(read_line(config).recipes)) == (code, numbers), said
    assert RecipeFiles.read(tmp_path / "recipes/product-2").header().blind == ["size"]


def test_doctor_proves_a_recipe_of_format_1_from_its_stored_scans(tmp_path):
    recipe = shutil.copytree(Path("tests/fixtures/format-1-lesson"), tmp_path / "recipe")
    config = write_line(tmp_path, "recipe", {"kind": "replay", "images": "recipe/lesson"})
    assert "recipe 1 catches each plain fault" in tilegate("doctor", config).stdout
    header = recipe / "recipe.toml"
    header.write_text(header.read_text().replace("edge_tolerance = ", "edge_tolerance = 25 #"))
    doctor = tilegate("doctor", config)
    assert (doctor.returncode, "with an edge chip" in doctor.stdout) == (0, True)


def test_a_scale_that_is_given_twice_is_refused(mixed, tmp_path):
    twice = tilegate("train", mixed, *GEOMETRY, "--mm-per-px", "0.6", "--out", tmp_path / "recipe")
    assert (twice.returncode, "as in 0.5,0.6" in twice.stderr) == (2, True)
