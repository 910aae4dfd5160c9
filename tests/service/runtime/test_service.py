"""The daemon as systemd runs it, and through the months."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.daemon import TILEGATE, Daemon, exported, tilegate
from tests.waiting import wait_until


def test_systemd_accepts_the_unit_and_finds_it_hardened(need, tmp_path):
    need("systemd-analyze")
    unit = Path("deploy/tilegate@.service").read_text()
    (tmp_path / "tilegate@.service").write_text(unit.replace("/opt/tilegate/bin/tilegate", TILEGATE[0]))
    for command in ["verify"], ["security", "--offline=true", "--threshold=25"]:
        checked = subprocess.run(["systemd-analyze", *command, tmp_path / "tilegate@a.service"], capture_output=True)
        assert checked.returncode == 0
        assert b"tilegate" not in checked.stderr


def test_the_journal_gets_each_level_as_a_priority(replay, tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        stream = os.fstat(journal.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.run(
            [*TILEGATE, "run", replay(parts=1, plc={"rejects_in_a_row": 1})], stdout=journal, env=environment
        )
    lines = (tmp_path / "journal").read_text().splitlines()
    assert {(line[:3], json.loads(line[3:])["level"]) for line in lines} == {("<6>", "info"), ("<4>", "warning")}


def test_a_reload_takes_up_good_settings_and_keeps_the_old_for_wrong_ones(replay, tile_recipe, tmp_path):
    def reload(event):
        seen = len(daemon.events(event))
        daemon.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: daemon.events(event)[seen:])[0]

    with Daemon(config := replay()) as daemon:
        daemon.plc.wait_for_results(2)
        config.write_text("workers = 'two")
        assert "not valid TOML" in reload("reload_refused")["cause"]
        replay(recipes={"1": str(tmp_path)}, trial=True)
        assert "is not a recipe" in reload("reload_refused")["cause"]
        assert daemon.plc.state == ("R", 0)

        replay(recipes={"1": str(tile_recipe[0]), "7": str(tile_recipe[0])}, trial=True, workers=3)
        assert reload("reloaded")["needs_restart"] == ["workers"]
        daemon.plc.wait_for_state("O")
        assert tilegate("recipe", "select", config, 7).returncode == 0
        assert not [result for result in daemon.plc.results if result.code >= 50]

        replay(recipes={"7": str(tile_recipe[0])}, parts_per_minute=300)
        reload("reloaded")
        daemon.plc.wait_for_state("R")
    assert len(daemon.pids("acquisition")) == 2
    assert [(c["recipe"], c["by"]) for c in exported(config, "--what", "changes")] == [(1, "start"), (7, "command")]


@pytest.mark.parametrize("role", ["worker", "recorder"])
def test_a_child_that_is_stopped_while_the_belt_is_idle_is_replaced(replay, role):
    with Daemon(replay(parts_per_minute=1)) as daemon:
        daemon.plc.wait_for_state("R")
        os.kill(daemon.pids(role)[0], signal.SIGSTOP)
        assert wait_until(lambda: daemon.events("process_lost"))[0]["cause"] == "it was stopped by a signal"
        assert not daemon.plc.results


def test_a_step_of_the_clock_changes_no_verdict_and_prunes_nothing(replay, tmp_path):
    (step := tmp_path / "step").write_text("0")
    (tmp_path / "sitecustomize.py").write_text(
        f"import time\ntime.time = lambda real=time.time: real() + float(open('{step}').read())"
    )
    with Daemon(config := replay(), env=os.environ | {"PYTHONPATH": str(tmp_path)}) as daemon:
        for offset in "4e8", "-4e8", "0":
            daemon.plc.wait_for_results(len(daemon.plc.results) + 6)
            (tmp_path / "next").write_text(offset)
            (tmp_path / "next").replace(step)
    records = exported(config)
    assert [r["verdict"] for r in records[:18]] == ["reject", "pass", "pass"] * 6
    assert len({r["time"][:3] for r in records}) == 3


def test_doctor_names_what_is_wrong(replay, tile_recipe):
    ejector = {"distance_mm": 1500, "belt_mm_per_s": 500}
    sound = tilegate("doctor", replay(parts_per_minute=60, ejector=ejector))
    assert sound.returncode == 0, sound.stdout
    assert "parts a minute with 2 workers" in sound.stdout
    assert "FAIL" not in sound.stdout

    with Daemon(replay(parts_per_minute=1)) as other:
        keys = {"plc": {"tcp": {"listen": "{}:{}".format(*other.address)}}, "ejector": ejector | {"distance_mm": 400}}
        ill = tilegate("doctor", replay(60_000, state_dir="b", recipes={"1": str(tile_recipe[0]), "2": "no"}, **keys))
    assert ill.returncode == 1
    failed = [line.split()[1] for line in ill.stdout.splitlines() if line.startswith("FAIL")]
    assert failed == ["recipe", "ports", "speed", "ejector"]
