import os
from contextlib import closing

import pytest

from service.records import database, queries
from service.records.entries import part_entry, state_entry
from service.records.image_store import ImageStore, stored_scans
from service.records.journal import Journal, find_run_folder, run_folder
from service.records.writer import Writer
from service.verdict import Judgement, Reason, RecipeRef, Verdict

BLOCK = bytes(4096)


def late(part):
    judgement = Judgement.refused(Reason.LATE, os.fsdecode(b"caf\xe9"))
    return part_entry(Verdict(part, RecipeRef(1, "v"), 0, judgement), 0, (), "0.1", False)


@pytest.fixture
def store(tmp_path):
    with closing(database.connect(tmp_path, writing=True)) as connection:
        yield Journal(tmp_path), connection


def test_entries_are_stored_once_though_the_recorder_dies_before_it_deletes_them(store, tmp_path, monkeypatch):
    journal, connection = store
    journal.append(state_entry("error", "no_rows"))
    with monkeypatch.context() as patched:
        patched.setattr("os.unlink", lambda _: None)
        Writer(connection, tmp_path).drain()
    journal.append(late(1))
    assert journal.backlog(0)[0] == 2
    Writer(connection, tmp_path).drain()
    assert (journal.backlog(0)[0], len(queries.downtimes(connection, None, None))) == (0, 1)
    assert queries.part(connection, 1)["detail"] == "caf?"


def test_parts_age_only_while_the_recorder_runs(store, tmp_path, monkeypatch):
    journal, connection = store
    for day in range(1, 6):
        monkeypatch.setattr("time.monotonic", lambda: 0)
        writer = Writer(connection, tmp_path)
        monkeypatch.setattr("time.monotonic", lambda: 86_400)
        monkeypatch.setattr("time.time", lambda day=day: (day % 2) * 1e10)
        journal.append(late(day))
        writer.drain()
        writer.prune(keep_days=2.5)
    assert [part["id"] for part in queries.parts(connection, queries.PartFilter(), page=2)] == [3, 4, 5]


def test_a_copy_of_a_state_dir_does_not_share_its_journal(tmp_path):
    (tmp_path / "copy").mkdir()
    with run_folder(tmp_path) as folder:
        (tmp_path / "copy/run").symlink_to(folder)
        assert (find_run_folder(tmp_path), find_run_folder(tmp_path / "copy")) == (folder, None)
    assert not folder.exists()


def test_images_keep_to_the_budget_across_starts_and_scans_do_not_crowd_out_thumbnails(tmp_path):
    budget = 40 * len(BLOCK)
    for part in range(0, 4000, 250):
        if part % 750 == 0:
            images = ImageStore(tmp_path)
        images.put("thumbnails", part, BLOCK, budget)
        images.put("scans", part, 8 * BLOCK, budget)
        assert sum(path.stat().st_size for path in tmp_path.rglob("*.*g")) <= budget
    assert stored_scans(tmp_path, 0, 9999) == [3250, 3500, 3750]
    assert len(list(tmp_path.rglob("*.jpg"))) == 16
    images.drop_up_to(3500)
    assert sorted(path.name for path in tmp_path.rglob("*.*g")) == ["3750.jpg", "3750.png"]


def test_images_give_way_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    images = ImageStore(tmp_path)
    images.put("scans", 1, BLOCK, 2**30)
    monkeypatch.setattr("os.statvfs", lambda _: os.statvfs_result((4096, 4096, 10**6, 10, 10, 0, 0, 0, 0, 255)))
    with pytest.raises(OSError, match="nearly full"):
        images.put("scans", 2, BLOCK, 2**30)
    assert stored_scans(tmp_path, 0, 9) == []


def test_a_clock_that_is_set_back_gives_no_spell_a_negative_length(store, tmp_path, monkeypatch):
    journal, connection = store
    for now, state in (2e9, "error"), (2e9 - 3600, "ready"):
        monkeypatch.setattr("time.time", lambda now=now: now)
        journal.append(state_entry(state))
    Writer(connection, tmp_path).drain()
    assert [spell["seconds"] for spell in queries.downtimes(connection, None, None)] == [0]


def test_a_vacuum_is_not_taken_for_damage(store, tmp_path):
    journal, connection = store
    writer = Writer(connection, tmp_path)
    with closing(database.connect(tmp_path)) as other:
        for statements in "CREATE TABLE waste AS SELECT zeroblob(1000000)", "DROP TABLE waste; VACUUM":
            other.executescript(f"{statements}; PRAGMA wal_checkpoint(TRUNCATE)")
            journal.append(state_entry("ready"))
            assert writer.drain() == 1
