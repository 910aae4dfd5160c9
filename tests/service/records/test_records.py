"""What the running daemon keeps, as its commands show it."""

import csv
import io
import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from acquisition.images import read_image
from config.recipe import RecipeFiles
from service.records.image_store import scan_path
from service.verdict import Reason
from tests.daemon import Daemon, exported, tilegate, write_line
from tests.waiting import wait_until

FORMAT_1 = Path("tests/fixtures/format-1")


def test_every_part_is_kept_with_its_images_and_can_be_judged_again(replay, tile_recipe, tile_set, tmp_path):
    with Daemon(config := replay(parts=12, records={"one_pass_in": 4})) as daemon:
        assert daemon.finish() == 0
    records, state = exported(config), tmp_path / "state"
    shared = "id", "verdict", "reasons", "score", "checks", "defects", "recipe_version", "detail", "ms", "grade"
    assert [[r[key] for key in shared] for r in records] == [[e[key] for key in shared] for e in daemon.events("part")]
    assert all((state / f"thumbnails/0/{record['id']}.jpg").exists() for record in records)
    assert [r["id"] for r in records if scan_path(state, r["id"]).exists()] == [1, 2, 4, 7, 8, 10]
    assert np.array_equal(read_image(scan_path(state, 4)), read_image(tile_set / "mixed/03.png"))
    assert not (state / "run").is_symlink()

    same = tilegate("records", "rejudge", config)
    assert (same.returncode, same.stdout) == (0, "6 stored scans were judged again: 0 differ from their record.\n")
    files = RecipeFiles.read(tile_recipe[0])
    replace(files, toml=files.toml.replace(b"sensitivity = 1.0", b"sensitivity = 99")).write(tmp_path / "strict")
    other = tilegate("records", "rejudge", config, "--recipe", tmp_path / "strict", "--json")
    assert other.returncode == 1
    assert [line["id"] for line in map(json.loads, other.stdout.splitlines()) if line["changed"]] == [2, 8]
    assert [r["id"] for r in exported(config, "--since", records[3]["time"], "--until", records[5]["time"])] == [4, 5]


def test_a_lot_outlives_a_restart_and_stays_text_in_a_spreadsheet(replay, tmp_path):
    label = "=cmd|'é',\";@x"
    config = replay()
    assert tilegate("records", "lot", config, "before\xa0it ran").stdout == "The lot is before it ran\n"
    with Daemon(config) as daemon:
        daemon.plc.wait_for_results(1)
        assert tilegate("records", "lot", config, "two\nlines").returncode == 2
        assert tilegate("records", "lot", config, label).returncode == 0
    with Daemon(replay(parts=2)) as again:
        again.finish()
    assert [r["id"] for r in exported(config, "--lot", label)][-2:] == [r.part for r in again.plc.results]
    assert exported(config)[0]["lot"] == "before it ran"
    for command in "report", "rejudge":
        assert "no recorded part" in tilegate("records", command, config, "--lot", "typo").stderr
    assert tilegate("records", "export", config, "--lot", label, "--out", tmp_path / "a.csv").returncode == 0
    rows = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig")))
    assert {row["lot"] for row in rows} == {"'=cmd|'é',\";'@x"}
    assert "File exists" in tilegate("records", "export", config, "--out", tmp_path / "a.csv").stderr
    assert "must be a time" in tilegate("records", "export", config, "--since", "March").stderr


def test_verdicts_outlive_the_hub_and_a_locked_database_and_the_gap_is_a_spell(replay, tmp_path):
    with Daemon(config := replay()) as daemon:
        daemon.plc.wait_for_results(2)
        with closing(sqlite3.connect(tmp_path / "state/records.db")) as holder:
            holder.execute("BEGIN IMMEDIATE")
            daemon.plc.wait_for_results(8)
            daemon.process.kill()
            daemon.finish()
    assert {r.part for r in daemon.plc.results} <= {r["id"] for r in exported(config)}
    with Daemon(replay(parts=1)) as again:
        again.finish()
    spells = exported(config, "--what", "spells")
    assert [s["state"] for s in spells] == ["starting", "stopped", "starting", "offline", "stopped"]
    assert "killed" in spells[1]["cause"]
    assert spells[1]["seconds"] > 0


def test_a_full_journal_is_an_error_in_which_nothing_passes_and_it_recovers(replay, tmp_path):
    with Daemon(config := replay(1200, records={"journal_parts": 20})) as daemon:
        daemon.plc.wait_for_results(2)
        with closing(sqlite3.connect(tmp_path / "state/records.db")) as holder:
            holder.execute("BEGIN IMMEDIATE")
            daemon.plc.wait_for_state("E", 5)
            seen = len(daemon.plc.results)
            assert {r.code for r in daemon.plc.wait_for_results(seen + 6)[seen:]} == {Reason.SHADE, Reason.NOT_READY}
        daemon.plc.wait_for_state("R")
        seen = len(daemon.plc.results)
        assert 0 in {r.code for r in daemon.plc.wait_for_results(seen + 3)[seen:]}
    assert {r.part for r in daemon.plc.results if r.status == "P"} <= {r["id"] for r in exported(config)}
    assert "journal_full" in {spell["fault"] for spell in exported(config, "--what", "spells")}


def test_the_scan_that_a_worker_died_on_is_rejected_once_and_kept(replay, tmp_path):
    with Daemon(replay(workers=1, deadline_ms=9000)) as daemon:
        daemon.plc.wait_for_results(1)
        os.kill(worker := daemon.pids("worker")[0], signal.SIGSTOP)
        seen = len(daemon.plc.records)
        wait_until(lambda: len(daemon.plc.records) > seen + 2)
        psutil.Process(worker).send_signal(signal.SIGSEGV)
        psutil.Process(worker).resume()
        wait_until(lambda: len(daemon.events("state")) > 3)
    (failed,) = (r.part for r in daemon.plc.results if r.code == Reason.INSPECTION_FAILED)
    assert scan_path(tmp_path / "state", failed).exists()


def test_a_damaged_database_is_set_aside_and_a_later_format_is_refused(replay, tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/records.db").write_bytes(b"not a database" * 100)
    assert "cannot be used" in tilegate("records", "export", replay()).stderr
    with Daemon(config := replay()) as daemon:
        assert "damaged" in wait_until(lambda: daemon.events("records_at_risk"))[0]["cause"]
        daemon.plc.wait_for_results(1)
    assert exported(config)[0]["id"] == 1
    assert next((tmp_path / "state").glob("damaged-*.db")).read_bytes().startswith(b"not a")
    with closing(sqlite3.connect(tmp_path / "state/records.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "upgrade" in tilegate("run", config).stderr


@pytest.fixture
def format_1(tmp_path):
    state = shutil.copytree(FORMAT_1, tmp_path / "state")
    source = {"kind": "replay", "images": "state/scans/0", "parts": 1}
    return write_line(tmp_path, next((state / "recipes").iterdir()), source)


def test_a_recipe_and_a_database_of_format_1_open_whole_and_carry_on(format_1):
    stored = list(map(json.loads, (FORMAT_1 / "export.jsonl").read_text().splitlines()))
    assert [{key: new[key] for key in old} for old, new in zip(stored, exported(format_1), strict=True)] == stored
    again = map(json.loads, tilegate("records", "rejudge", format_1, "--json").stdout.splitlines())
    assert [(r["id"], r["verdict"]) for r in again] == [(r["id"], r["verdict"]) for r in stored]
    assert tilegate("run", format_1).returncode == 0
    assert exported(format_1)[-1]["id"] == stored[-1]["id"] + 1


@pytest.mark.parametrize("label", ["ロット\u300017", "Auf\u200clage"])
def test_a_lot_may_hold_the_spaces_and_joiners_of_any_script(replay, label):
    assert tilegate("records", "lot", replay(), label).stdout == f"The lot is {label}\n"
