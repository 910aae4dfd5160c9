"""What an operator does on a running line."""

import json
import shutil
import subprocess

import numpy as np

from acquisition.simulator import tiles
from config.line import read_line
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


def test_an_accept_asks_first_and_puts_the_new_version_in_force(tmp_path, tile_recipe, cti, camera, design, rng):
    near = design.draw(rng, shift=[0, 0.7, 0])
    config = camera_line(tmp_path, shutil.copytree(tile_recipe[0], tmp_path / "oak"), cti, near.shape)
    with Daemon(config) as daemon:
        assert next(judged(daemon, camera, [near])).code == Reason.SHADE
        wait_until(lambda: (tmp_path / "state/scans/0/1.png").exists() and exported(config))
        declined = tilegate("recipe", "accept", config, 1, input="")
        assert (declined.returncode, "1 verdicts would change" in declined.stdout) == (1, True)
        assert tilegate("recipe", "accept", config, 1, input="y\n").returncode == 0
        assert next(judged(daemon, camera, [np.roll(near, 1, 1)])).code == 0
        assert tilegate("recipe", "revert", config, "--yes").returncode == 0
        assert next(judged(daemon, camera, [np.roll(near, 2, 1)])).code == Reason.SHADE
