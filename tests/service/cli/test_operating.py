"""What an operator does on a running line."""

import json
import subprocess

import pytest

from acquisition.images import write_image
from acquisition.simulator import tiles
from config.line import read_line
from config.recipe import RecipeFiles
from service.inspection.training.edits import with_edits
from service.verdict import Reason
from tests.daemon import TILEGATE, Daemon, camera_line, exported, tilegate
from tests.waiting import wait_until


def judged(daemon, camera, scans):
    return daemon.results_of(camera.send_live, scans)


def answered(process, text):
    """It is ended if it waits for parts that never come, or the test would wait with it."""
    try:
        return process.communicate(text, timeout=120)
    finally:
        process.kill()


def test_status_answers_in_ten_lines_and_with_its_exit_code(replay):
    config = replay()
    assert tilegate("status", config).returncode == 3
    with Daemon(config) as daemon:
        daemon.plc.wait_for_results(3)
        said = tilegate("status", config)
        assert (said.returncode, said.stdout.split()[:2]) == (0, ["OK", "ready"])
        assert "off shade" in said.stdout
    with Daemon(replay(parts_per_minute=30, plc={"rejects_in_a_row": 1})) as daemon:
        daemon.plc.wait_for_results(1)
        said = tilegate("status", config, "--json")
    assert (said.returncode, list(json.loads(said.stdout)["alarms"])) == (1, ["rejects_in_a_row"])


def test_watch_gives_a_line_for_each_reject_and_keeps_alarms_until_they_clear(replay):
    log = tilegate("run", replay(parts=4, plc={"rejects_in_a_row": 1})).stdout.splitlines()
    log = [line for line in log if '"stopped"' not in line]
    wrapped = [
        "-- Boot --",
        "{broken",
        f"Jan 02 pc tilegate[7]: {log[0]}",
        *(json.dumps({"MESSAGE": e}) for e in log[1:]),
    ]
    lines, footer = tilegate("watch", input="\n".join(wrapped)).stdout.split("\n\n")
    assert [line[9:28] for line in lines.splitlines() if line[9:].startswith("reject ")] == [
        "reject 1  off shade",
        "reject 4  off shade",
    ]
    assert "cleared: rejects in a row" in lines
    assert "ALARM rejects in a row" in footer
    assert "yield 50.0% of the last 4" in footer
    assert tilegate("watch", input="no log").returncode == 2


def test_a_product_of_two_faces_is_taught_from_the_line_and_put_in_force(tmp_path, tile_recipe, cti, camera, rng):
    common, rare = tiles.TileDesign(3, 400), tiles.TileDesign(5, 400)
    config = camera_line(tmp_path, tile_recipe[0], cti, (400, 400, 3))
    config.write_text("# the first line\n" + config.read_text())
    command = [*TILEGATE, "train", "--from-line", config, "--parts", "10", "--checks", "geometry,shade"]
    with Daemon(config) as daemon:
        daemon.plc.wait_for_state("R")
        with subprocess.Popen(command) as abandoned:
            wait_until(lambda: daemon.events("teaching"))
            abandoned.kill()
        wait_until(lambda: daemon.events("teaching_cleared"))

        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as teacher:
            teacher.stdout.readline()
            scans = [(rare if i % 3 == 2 else common).draw(rng) for i in range(20)]
            assert {result.code for result in judged(daemon, camera, scans)} == {Reason.TEACHING}
            said, _ = answered(teacher, "1 2\nyes\n")
        assert teacher.returncode == 0
        assert "its faces have 7, 3" in said
        assert "from 18 parts" in said
        after = [common.draw(rng), rare.draw(rng), common.draw(rng, shift=[4, 0, 0])]
        assert [(r.recipe, r.code) for r in judged(daemon, camera, after)] == [(2, 0), (2, 0), (2, Reason.SHADE)]
        assert not daemon.events("rejects_in_a_row")
    assert read_line(config).recipes[2] == tmp_path / "recipes/product-2"
    assert config.read_text().startswith("# the first line")


@pytest.fixture
def trained(tmp_path, good_tiles):
    for i, scan in enumerate(good_tiles):
        write_image(tmp_path / f"good/{i:02}.png", scan)
    tilegate("train", "good", "--product", "tile", "--checks", "geometry,shade", "--out", "oak", cwd=tmp_path)
    with (tmp_path / "oak/recipe.toml").open("a") as header:
        header.write("[grades.spot]\nignore = { size = 2.0 }\n")
    return tmp_path / "oak"


def test_rejects_and_a_shade_class_are_accepted_after_a_preview_and_reverted(
    tmp_path, trained, cti, camera, design, rng
):
    def version():
        return RecipeFiles.read(trained).version

    def run(*arguments, **options):
        wait_until(lambda: len(list(tmp_path.glob("state/thumbnails/0/*.jpg"))) >= len(daemon.plc.results))
        return tilegate("recipe", arguments[0], config, *arguments[1:], **options)

    first, near, far = version(), design.draw(rng, shift=[0, 0.7, 0]), design.draw(rng, shift=[0, 0, 9])
    dark = [design.draw(rng, shift=[-5, 0, 0]) for _ in range(9)]
    with Daemon(config := camera_line(tmp_path, trained, cti, near.shape)) as daemon:
        codes = [result.code for result in judged(daemon, camera, [near, far, near * 0 + 90, *dark[:8]])]
        assert codes == [Reason.SHADE, Reason.SHADE, Reason.NOT_WHOLE, *[Reason.SHADE] * 8]
        assert "was not inspected" in run("accept", 3, "--yes").stderr
        assert "too far from the good parts" in run("accept", 2, "--yes").stderr
        declined = run("accept", 1, input="")
        assert "1 verdicts would change" in declined.stdout, declined.stderr
        assert (declined.returncode, version()) == (1, first)

        assert run("accept", 1, input="y\n").returncode == 0
        second = version()
        assert run("accept", "3-11", "--shade-class", "2:dark", "--yes").returncode == 0
        results = judged(daemon, camera, [near, dark[8], far])
        assert [(result.status, result.shade_class) for result in results] == [("P", 1), ("P", 2), ("F", 0)]
        assert RecipeFiles.read(trained).header().grades == {"spot": {"ignore": {"size": 2.0}}}

        for earlier, changed in (second, 8), (first, 2):
            assert f" {changed} verdicts would change" in run("revert", "--yes").stdout
            assert version() == earlier
        assert next(judged(daemon, camera, [near])).code == Reason.SHADE
        assert "no earlier version" in run("revert", "--yes").stderr
    changes = [change["what"] for change in exported(config, "--what", "changes") if change["what"] != "in force"]
    assert changes == ["accepted 1", "accepted 3-11 as shade class 2:dark", "reverted", "reverted"]


def test_edits_carry_over_to_a_recipe_that_is_taught_again(tmp_path):
    as_taught, edited = "[a]\nx = 1\ny = 2\n[b]\nz = 3\n", b"\xef\xbb\xbf[a]\r\nx = 1\r\ny = 9\r\n[c]\r\nw = 4\r\n"
    new = RecipeFiles(tmp_path, b"[a]\nx = 5 # learned\ny = 6\n[b]\nz = 7\n", b"")
    assert with_edits(new, as_taught, edited).toml.split() == b"[a] x = 5 # learned y = 9 [c] w = 4".split()
