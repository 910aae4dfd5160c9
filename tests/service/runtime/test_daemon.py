"""The real processes, watched from the PLC socket."""

import json
import os
import shutil
import signal
import socket
import subprocess
from dataclasses import replace

import numpy as np
import psutil
import pytest

from acquisition.images import write_image
from acquisition.simulator import slates, tiles
from config.recipe import RecipeFiles
from service.inspection.inspect import inspect
from service.ipc.control import ask_status
from service.verdict import Reason
from tests.daemon import TILEGATE, Daemon, PlcClient, camera_line, tilegate, write_line
from tests.waiting import wait_until


def in_order(results):
    return [record.part for record in results] == list(range(1, len(results) + 1))


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_replay_gives_the_verdicts_of_inspect_in_order_and_exits(replay, tile_recipe, tile_set):
    lines = tilegate("inspect", tile_set / "mixed", "--recipe", tile_recipe[0], "--json").stdout.splitlines()
    expected = list(map(json.loads, lines)) * 2
    with Daemon(replay(parts=24)) as daemon:
        assert daemon.finish() == 0
    results = daemon.plc.results
    assert in_order(results)
    assert [(r.status, r.code, r.grade) for r in results] == [("F", 2, 0), ("P", 0, 1), ("P", 0, 1)] * 8
    assert [(e["id"], e["checks"]) for e in daemon.events("part")] == [
        (i + 1, e["checks"]) for i, e in enumerate(expected)
    ]
    assert {e["recipe_version"] for e in daemon.events("part")} == {tile_recipe[1].version}
    assert daemon.plc.records[0][:3] == ("H", 0, "S")
    assert [event["state"] for event in daemon.events("state")] == ["starting", "ready", "offline"]
    assert all(map(gone, daemon.pids("worker") + daemon.pids("acquisition") + daemon.pids("recorder")))


def test_ids_are_not_used_again_after_the_hub_is_killed_and_no_child_outlives_it(replay):
    with Daemon(replay()) as first:
        first.plc.wait_for_results(2)
        first.process.kill()
        first.finish()
        wait_until(lambda: all(map(gone, (e["pid"] for e in first.events("process_started")))))
    with Daemon(replay(parts=1)) as second:
        assert second.plc.wait_for_results(1)[0].part > first.plc.results[-1].part


def send_to_the_hub(camera, rows, state_dir):
    """The count of frames follows all that acquisition has said of them."""
    before = ask_status(state_dir).camera.get("frames", 0)
    camera.send(rows)
    wait_until(lambda: ask_status(state_dir).camera.get("frames", 0) > before)


def test_a_killed_worker_costs_the_part_that_it_held(tmp_path, tile_recipe, cti, camera, good_tiles):
    config = camera_line(tmp_path, tile_recipe[0], cti, (400, 400, 3), {"workers": 1, "deadline_ms": 9000})
    with Daemon(config) as daemon:
        daemon.plc.wait_for_state("R")
        os.kill(worker := daemon.pids("worker")[0], signal.SIGSTOP)
        send_to_the_hub(camera, good_tiles[0], tmp_path / "state")
        os.kill(worker, signal.SIGKILL)
        daemon.plc.wait_for_state("E", 2)
        daemon.plc.wait_for_state("R")
        camera.send(good_tiles[1])
        assert [result.code for result in daemon.plc.wait_for_results(2)] == [Reason.INSPECTION_FAILED, 0]


def test_a_hung_worker_gives_a_late_reject_and_is_replaced(replay):
    with Daemon(replay(workers=1)) as daemon:
        daemon.plc.wait_for_results(2)
        os.kill(daemon.pids("worker")[0], signal.SIGSTOP)
        daemon.plc.wait_for_state("E", 2)
        daemon.plc.wait_for_state("R")
        seen = len(daemon.plc.results)
        wait_until(lambda: any(record.status == "P" for record in daemon.plc.results[seen:]))
    assert in_order(daemon.plc.results)
    assert {r.code for r in daemon.plc.results if r.code >= 50} - {Reason.OVERLOAD} == {Reason.LATE, Reason.NOT_READY}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_acquisition_lost_in_mid_part_rejects_that_part_and_carries_on(
    tmp_path, tile_recipe, cti, camera, good_tiles, how
):
    with Daemon(camera_line(tmp_path, tile_recipe[0], cti, (200, 400, 3), part_rows=400, parts=2)) as daemon:
        daemon.plc.wait_for_state("R")
        send_to_the_hub(camera, good_tiles[0][:200], tmp_path / "state")
        os.kill(daemon.pids("acquisition")[0], how)
        daemon.plc.wait_for_state("E", 1)
        daemon.plc.wait_for_state("R")
        camera.reopened()
        for half in np.split(good_tiles[1], 2):
            camera.send_live(half)
        assert daemon.finish() == 0
    assert [(r.part, r.status, r.code) for r in daemon.plc.results] == [(1, "F", Reason.ROWS_LOST), (2, "P", 0)]


def test_sigterm_gives_the_open_part_its_verdict_and_tells_systemd(replay, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0tilegate-test-{os.getpid()}")
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": f"@tilegate-test-{os.getpid()}"}
        with Daemon(replay(parts_per_minute=2), env=environment) as daemon:
            for wanted in b"READY=1", b"STATUS=ready", *[b"WATCHDOG=1"] * 4:
                wait_until(lambda wanted=wanted: wanted in systemd.recv(999))
            daemon.process.terminate()
            wait_until(lambda: b"STOPPING=1" in systemd.recv(999))
            assert daemon.finish() == 0
    assert [(r.part, r.code) for r in daemon.plc.results] == [(1, Reason.NOT_READY)]
    assert daemon.plc.state == ("O", 0)


def test_slates_from_the_camera_reach_the_plc_as_they_were_sent(tmp_path, slate_recipe, cti, camera, rng):
    sent = [slates.draw(rng, fault) for fault in (None, "spot", "missing-hole", None)]
    with Daemon(camera_line(tmp_path, slate_recipe[0], cti, slates.SCAN_SHAPE, parts=5)) as daemon:
        for i, slate in enumerate(sent):
            assert camera.send(slate)
            daemon.plc.wait_for_results(i + 1)
        camera.send(sent[0], incomplete=True)
        assert daemon.finish() == 0
    spot = inspect(sent[1], slate_recipe[1]).reasons[0]
    assert [r.code for r in daemon.plc.results] == [0, spot, Reason.GEOMETRY, 0, Reason.ROWS_LOST]
    for event, slate in zip(daemon.events("part"), sent, strict=False):
        expected = inspect(slate, slate_recipe[1]).fields()
        assert (event["checks"], event["defects"]) == (expected["checks"], expected["defects"])


def test_it_starts_without_a_camera_and_says_so_when_the_cable_is_pulled(
    tmp_path, tile_recipe, cti, camera, good_tiles
):
    camera.unplug()
    with Daemon(camera_line(tmp_path, tile_recipe[0], cti, good_tiles[0].shape)) as daemon:
        for part in 1, 2:
            daemon.plc.wait_for_state("E", 1)
            camera.plug()
            daemon.plc.wait_for_state("R")
            camera.send_live(good_tiles[0])
            assert daemon.plc.wait_for_results(part)[-1][:3] == ("R", part, "P")
            camera.unplug()


def test_a_new_client_gets_a_heartbeat_and_no_old_verdict_and_may_send_garbage(replay):
    with Daemon(replay()) as daemon:
        seen = len(daemon.plc.wait_for_results(3))
        late = PlcClient(daemon.address)
        late.socket.sendall(b"\xff" * 5000)
        late.socket.shutdown(socket.SHUT_WR)
        assert late.wait_for_results(2)[0].part > seen
        assert late.records[0].kind == "H"


def test_a_client_that_never_reads_is_dropped_and_overload_keeps_the_order(replay):
    with Daemon(replay(parts_per_minute=60_000, workers=1, queue_mb=2)) as daemon, socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.connect(daemon.address)
        wait_until(lambda: daemon.events("plc_dropped"))
        results = daemon.plc.wait_for_results(len(daemon.plc.results) + 50)
    assert in_order(results)
    assert {0, Reason.OVERLOAD} <= {record.code for record in results}


def test_a_log_that_nobody_reads_stops_no_verdict(replay):
    with subprocess.Popen([*TILEGATE, "run", replay(6000, parts=400)], stdout=subprocess.PIPE) as daemon:
        try:
            host, port = json.loads(daemon.stdout.readline())["address"].split(":")
            assert in_order(PlcClient((host, int(port))).wait_for_results(400))
            assert daemon.wait(30) == 0
        finally:
            daemon.kill()


def one_sentence(finished):
    assert finished.returncode == 2
    assert finished.stderr.count("\n") == 1
    return finished.stderr


def test_a_busy_port_and_a_second_daemon_are_refused(replay):
    with Daemon(replay()) as daemon:
        assert "another tilegate is running" in one_sentence(tilegate("run", replay()))
        busy = replay(state_dir="other", plc={"tcp": {"listen": "{}:{}".format(*daemon.address)}})
        assert "Address already in use" in one_sentence(tilegate("run", busy))


def test_a_broken_recipe_or_a_refused_node_stops_the_start(tmp_path, tile_recipe, cti, camera):
    assert "Width" in one_sentence(tilegate("run", camera_line(tmp_path, tile_recipe[0], cti, (10, 99999))))
    broken = shutil.copytree(tile_recipe[0], tmp_path / "broken")
    (broken / "model.npz").write_bytes(b"PK")
    assert "broken/model.npz: is damaged" in one_sentence(
        tilegate("run", write_line(tmp_path, broken, {"kind": "simulator"}))
    )


def test_modules_in_the_working_folder_shadow_nothing(replay, tmp_path):
    (tmp_path / "config.py").write_text("raise SystemExit(9)")
    assert tilegate("run", replay(parts=1), cwd=tmp_path).returncode == 0


def test_the_shade_class_reaches_the_plc_and_the_log_follows_the_shade(tmp_path, design, rng):
    for name, lightness in ("standard", 0), ("dark", -4):
        for i in range(10):
            write_image(tmp_path / f"{name}/{i}.png", design.draw(rng, shift=[lightness, 0, 0]))
    shifts = [[-4, 0, 0], [0, 0, 0], *([0, 0, i / 50] for i in range(40)), *[[0, 3, 0]] * 36]
    for i, shift in enumerate(shifts):
        write_image(tmp_path / f"scans/{i:02}.png", design.draw(rng, shift=shift))
    tilegate(
        "train",
        "standard",
        "--shade-class",
        "23=dark",
        "--checks",
        "shade",
        "--product",
        "tile",
        "--out",
        "recipe",
        cwd=tmp_path,
    )
    source = {"kind": "replay", "images": "scans", "parts": len(shifts), "parts_per_minute": 1200}
    with Daemon(write_line(tmp_path, "recipe", source)) as daemon:
        assert daemon.finish() == 0
    assert [daemon.plc.results[i].shade_class for i in (0, 1, -1)] == [23, 1, 0]
    assert "yellower" in daemon.events("shade_drift")[0]["words"]
    assert "redder" in daemon.events("shade_class_proposed")[0]["words"]
    assert "redder" in daemon.events("part")[-1]["detail"]


def test_black_scans_are_a_failed_lamp_and_a_streak_is_told_from_its_columns(tmp_path, taught, cti, camera, rng):
    design = tiles.TileDesign(6, 400)
    folder, *_ = taught([design.draw(rng) for _ in range(10)], checks=["surface"])
    with Daemon(camera_line(tmp_path, folder, cti, (400, 400, 3))) as daemon:

        def send(scans):
            return [result.code for result in daemon.results_of(camera.send, (s.astype(np.uint8) for s in scans))]

        assert list(send([np.full((400, 400, 3), 3)] * 3)) == [Reason.NOT_READY] * 3
        daemon.plc.wait_for_state("E", 4)
        for on_belt in True, False:
            scans = [design.draw(rng) for _ in range(8)]
            for scan in scans[:4]:
                scan[:, 200:204] = scan[:, 200:204] * np.where(on_belt | (scan[:, 200:204] > 60), 0.7, 1)
            assert list(send(scans))[:4] == [Reason.SURFACE] * 4
        wait_until(lambda: len(daemon.events("streak_cleared")) == 2)
        assert daemon.plc.state == ("R", 0)
    assert ["nozzle" in event["cause"] for event in daemon.events("streak")] == [False, True]
    assert daemon.events("streak")[0]["columns"] == pytest.approx([200, 203], abs=8)


def test_a_recipe_may_set_camera_nodes_and_must_suit_the_rig(tmp_path, tile_recipe, cti, camera, good_tiles):
    files = RecipeFiles.read(tile_recipe[0])
    replace(files, toml=files.toml + b'[camera]\nnodes = [["Height", 100]]\npart_rows = 400\n').write(tmp_path / "own")
    with Daemon(camera_line(tmp_path, "own", cti, (8, 400, 3), parts=1)) as daemon:
        for top in range(0, 400, 100):
            camera.send_live(good_tiles[0][top : top + 100])
        assert daemon.plc.wait_for_results(1)[0].status == "P"
    grey = tilegate("run", camera_line(tmp_path, "own", cti, (8, 400)))
    assert "needs colour" in one_sentence(grey)
    linear = tilegate("run", camera_line(tmp_path, "own", cti, (8, 400, 3), encoding="linear"))
    assert "taught on srgb values" in one_sentence(linear)
