"""Commissioning as an engineer does it, on a rig with uneven light and a lens that distorts."""

import json
import subprocess

import cv2
import numpy as np
import pytest

from acquisition.simulator.scene import Placement, expose
from config.recipe import RecipeFiles
from tests.daemon import TILEGATE, tilegate, write_line

WIDTH, HEIGHT, SCALE, LENS = 800, 600, (0.25, 0.3), 0.03
ACROSS = np.linspace(-1, 1, WIDTH)


def photographed(rng, reflectance):
    """From a picture in true columns, with 100 to spare at each side."""
    columns = 100 + (WIDTH - 1) / 2 * (1 + ACROSS + LENS * ACROSS**3)
    maps = np.meshgrid(columns.astype(np.float32), np.arange(HEIGHT, dtype=np.float32))
    bent = cv2.remap(np.broadcast_to(reflectance, (HEIGHT, WIDTH + 200)).astype(np.float32), *maps, cv2.INTER_LINEAR)
    return expose(rng, 5 + 220 * bent * (1 - 0.3 * ACROSS**2), 1)


def lying(size_mm, centre, skew):
    return Placement(size_mm, centre, skew, SCALE)


def chessboard():
    place = lying((180, 140), (500, 300), 3)
    y, x = np.indices((HEIGHT, WIDTH + 200))
    u, v = np.tensordot(place.to_part, [x, y, np.ones_like(x)], 1)
    squares = np.tanh(20 * np.sin(np.pi * u / 10)) * np.tanh(20 * np.sin(np.pi * v / 10))
    return np.where((abs(u) < 80) & (abs(v) < 60), 0.5 + 0.4 * squares, 0.9)


@pytest.fixture
def config(tmp_path, cti, camera):
    source = {"kind": "genicam", "cti": str(cti), "nodes": [["Width", WIDTH], ["Height", HEIGHT]]}
    return write_line(tmp_path, "recipe", source)


def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*TILEGATE, "camera", *map(str, arguments)], text=True, **pipes)


def test_from_a_bare_camera_to_a_recipe_in_millimetres(config, camera, tmp_path, rng):
    assert 'serial = "test-camera"' in tilegate("camera", "list", config).stdout
    with started("calibrate", config, "--square-mm", 10) as calibrate:
        for step, frames in (0, 2), (1, 2), (chessboard(), 1):
            while "Enter" not in calibrate.stdout.readline():
                assert calibrate.poll() is None, calibrate.stderr.read()
            camera.reopened()
            print(file=calibrate.stdin, flush=True)
            assert all(camera.send(photographed(rng, step)) for _ in range(frames))
        said, errors = calibrate.communicate()
    assert errors == ""
    assert "0.2500 mm a pixel across and 0.3000 along" in said

    camera.reopened()
    with started("grab", config, "--parts", 6, "--out", tmp_path / "good") as grab:
        for x in 340, 400, 460, 520, 600, 660:
            cover = lying((100, 120), (x, 300), rng.uniform(-3, 3)).cover((HEIGHT, WIDTH + 200))
            camera.send(photographed(rng, 0.1 + 0.5 * cover))
        assert grab.wait() == 0
    recipe = tmp_path / "recipe"
    tilegate("train", tmp_path / "good", "--product", "slate", "--checks", "geometry,texture", "--out", recipe)
    assert RecipeFiles.read(recipe).header().encoding == "linear"
    lines = list(
        map(json.loads, tilegate("inspect", tmp_path / "good", "--recipe", recipe, "--json").stdout.splitlines())
    )
    assert [line["checks"]["geometry"]["width"] for line in lines] == pytest.approx([100] * 6, abs=0.2)
    assert [line["checks"]["texture"]["grey"] for line in lines] == pytest.approx([0.6 * 230] * 6, abs=1)

    tilegate(
        "train",
        tmp_path / "good",
        "--product",
        "slate",
        "--checks",
        "geometry",
        "--out",
        recipe,
        "--force",
        "--mm-per-px",
        "0.2",
    )
    assert "taught at 0.2000,0.2000 mm a pixel" in tilegate("run", config).stderr


def test_check_reads_the_settings_back_and_shows_what_it_sees(config, camera, rng):
    with started("check", config, "--seconds", 1) as check:
        camera.send(photographed(rng, 2 * chessboard()))
        said = check.communicate()[0]
    for words in (
        "Width = 800",
        "PixelFormat = Mono8",
        "a part: 600 rows",
        "rows/s",
        "exposure 100%",
        "focus",
        "2 edges",
    ):
        assert words in said
    assert "clipped 0.0%" not in said


def test_a_camera_that_is_away_gets_one_sentence(config, camera):
    camera.unplug()
    finished = tilegate("camera", "check", config)
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert "was not found" in finished.stderr
