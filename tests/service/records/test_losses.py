"""Records that are deleted, moved or restored."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from service.records.image_store import stored_scans
from tests.daemon import Daemon, exported, tilegate
from tests.waiting import wait_until

LOSSES = {
    "database deleted": lambda state: (state / "records.db").unlink(),
    "database moved": lambda state: (state / "records.db").rename(state.parent / "elsewhere.db"),
    "database emptied": lambda state: (state / "records.db").write_bytes(b""),
    "state_dir deleted": lambda state: shutil.rmtree(state, ignore_errors=True),
    "state_dir moved": lambda state: state.rename(state.parent / "elsewhere"),
    "journal deleted": lambda state: shutil.rmtree((state / "run").resolve(), ignore_errors=True),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_under_a_running_line_is_an_alarm_and_no_later_verdict_goes_missing(replay, tmp_path, loss):
    with Daemon(config := replay(workers=1)) as daemon:
        wait_until(lambda: stored_scans(tmp_path / "state", 4, 4))
        LOSSES[loss](tmp_path / "state")
        first_after = len(daemon.plc.results) + 2  # one may have been on its way to the PLC
        wait_until(lambda: daemon.events("records_lost"), 20)
        wait_until(lambda: "records at risk" in tilegate("status", config).stdout, 20)
        os.kill(daemon.pids("worker")[0], 9)  # the next must find its recipe, and the hub
        daemon.plc.wait_for_state("E", 2)
        daemon.plc.wait_for_state("R")
    daemon.finish()
    told = [result.part for result in daemon.plc.results]
    assert set(told[first_after - 1 :]) <= {record["id"] for record in exported(config)}
    assert int((tmp_path / "state/next-part-id").read_text()) > told[-1]


def ids_of_a_run(replay, parts):
    with Daemon(replay(parts=parts)) as daemon:
        assert daemon.finish() == 0
    return [result.part for result in daemon.plc.results]


@pytest.mark.parametrize("disk", ["the same", "a new one"])
def test_after_a_restore_no_id_is_given_out_again(replay, tmp_path, disk):
    with Daemon(config := replay()) as daemon:
        daemon.plc.wait_for_results(6)
        assert tilegate("records", "backup", config, "--out", tmp_path / "backup").returncode == 0
        assert "another tilegate is running" in tilegate("records", "restore", config, tmp_path / "backup").stderr
    before = exported(config)
    if disk == "a new one":
        shutil.rmtree(tmp_path / "state")
    assert tilegate("records", "restore", config, tmp_path / "backup").returncode == 0
    restored = exported(config)
    assert 3 <= len(restored) < len(before)
    assert restored == before[: len(restored)]
    assert 1 in stored_scans(tmp_path / "state", 0, 10**9)
    assert ids_of_a_run(replay, 1)[0] > before[-1]["id"]


def test_an_old_copy_that_is_put_back_by_hand_gives_no_part_the_scan_of_another(replay, tmp_path):
    ids_of_a_run(replay, 2)
    old = {name: (tmp_path / "state" / name).read_bytes() for name in ("records.db", "next-part-id")}
    last = ids_of_a_run(replay, 4)[-1]
    for name, content in old.items():
        (tmp_path / "state" / name).write_bytes(content)
    assert ids_of_a_run(replay, 1)[0] > last


def test_a_verdict_whose_id_is_taken_is_kept_aside_with_an_alarm(replay, tmp_path):
    with Daemon(replay()) as daemon, closing(sqlite3.connect(tmp_path / "state/records.db")) as database:
        daemon.plc.wait_for_results(4)
        taken = len(daemon.plc.results) + 10
        with database:
            database.execute("UPDATE parts SET id = ? WHERE id = 1", (taken,))
        assert "duplicate-ids.jsonl" in wait_until(lambda: daemon.events("records_at_risk"), 20)[0]["cause"]
    assert json.loads((tmp_path / "state/duplicate-ids.jsonl").read_text())["id"] == taken
