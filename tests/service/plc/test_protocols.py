"""The running daemon, driven by clients that we did not write."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
import zmq

from config.plc import Modbus
from config.recipe import RecipeFiles
from service.plc.modbus import ModbusAdapter
from service.verdict import Reason
from tests.daemon import TILEGATE, Daemon, free_port, tilegate, write_line
from tests.waiting import wait_until

ANY_PORT = {"listen": "127.0.0.1:0"}
NODE_CLIENT = Path("tests/opcua/read.js").absolute()


class Mbpoll:
    def __init__(self, port):
        self._command = ["mbpoll", "-m", "tcp", "-p", str(port), "-0", "-1"]

    def read(self, address, count=1):
        said = subprocess.run([*self._command, "-r", str(address), "-c", str(count), "127.0.0.1"], capture_output=True)
        return list(map(int, re.findall(rb"\]:\s+(\d+)", said.stdout)))

    def write(self, address, *values):
        command = [*self._command, "-r", str(address), "127.0.0.1", *map(str, values)]
        return subprocess.run(command, capture_output=True).returncode == 0

    def select(self, recipe, request):
        assert self.write(102, recipe, request)
        return wait_until(lambda: (answer := self.read(12, 2))[0] == request and answer)[1]


@pytest.fixture
def line(tmp_path, tile_recipe, cti):
    """Recipe 2 is 1 made far too strict, 3 is broken, 4 needs another Height, and 5 a node that is refused."""
    files = RecipeFiles.read(tile_recipe[0])
    replace(files, toml=files.toml.replace(b"sensitivity = 1.0", b"sensitivity = 99")).write(tmp_path / "2")
    replace(files, toml=files.toml.replace(b"\nlimit = ", b"\nlimit = -")).write(tmp_path / "3")
    replace(files, toml=files.toml + b'[camera]\nnodes = [["Height", 200]]\npart_rows = 400\n').write(tmp_path / "4")
    replace(files, toml=files.toml + b'[camera]\nnodes = [["Nothing", 1]]\n').write(tmp_path / "5")
    source = {"kind": "genicam", "cti": str(cti), "nodes": [["PixelFormat", "RGB8"], ["Width", 400], ["Height", 400]]}
    recipes = {"1": str(tile_recipe[0])} | {number: number for number in "23456"}
    return lambda **keys: write_line(tmp_path, "", source, recipes=recipes, **keys)


def test_mbpoll_runs_the_whole_handshake(need, line, camera, good_tiles):
    need("mbpoll")
    with Daemon(line(plc={"modbus": ANY_PORT, "number_window_ms": [0, 3000], "rejects_in_a_row": 1})) as daemon:
        plc = Mbpoll(daemon.port("modbus_listening"))
        beats = wait_until(lambda: (status := plc.read(0, 3))[0] == 1 and status)[2]
        assert plc.write(101, 4242, 0, 0, 0, 1)
        wait_until(lambda: camera.register("Triggered"))
        camera.send_live(good_tiles[0])
        assert daemon.plc.wait_for_results(1)[0].plc_number == 4242
        assert plc.read(20, 10) == [1, 0, 1, 1, 0, 1, 0, 0, 1, 4242]
        assert plc.write(100, 1)
        assert plc.read(20, 4) == [0, 0, 0, 0]

        camera.send_live(good_tiles[0])
        assert daemon.plc.wait_for_results(2)[1].code == Reason.NO_MATCH
        assert plc.write(104, 1)
        daemon.plc.wait_for_state("O")
        camera.send_live(good_tiles[0])
        assert daemon.plc.wait_for_results(3)[2].code == Reason.NOT_READY
        status = wait_until(lambda: (status := plc.read(0, 12))[4] and status)
        assert (status[0] & 3, status[4:]) == (2, [1, 2, 0, 1, 0, 0, 0, 2])
        assert status[2] > beats
        assert not plc.write(0, 1)
        assert plc.read(100, 50) == []
        assert [plc.select(recipe, request) for request, recipe in enumerate([9, 3, 6, 2], 1)] == [1, 2, 2, 0]
        assert plc.read(3) == [2]


def test_a_part_keeps_the_recipe_that_it_arrived_under_and_the_choice_outlives_a_restart(line, camera, good_tiles):
    config = line()
    assert "no daemon answers" in tilegate("recipe", "select", config, 2).stderr

    def send(*tops):
        for top in tops:
            camera.send_live(good_tiles[0][top : top + 200])

    with Daemon(config) as daemon:
        daemon.plc.wait_for_state("R")
        assert "checks.shade.limit" in tilegate("recipe", "select", config, 3).stderr
        assert "no node Nothing" in tilegate("recipe", "select", config, 5).stderr
        daemon.plc.wait_for_state("R")
        assert tilegate("recipe", "select", config, 4).returncode == 0
        daemon.plc.wait_for_state("R")
        camera.newest()
        send(0)
        folder = config.parent / "4"
        (folder / "recipe.toml").write_text((folder / "recipe.toml").read_text().replace("ity = 1.0", "ity = 99"))
        assert tilegate("recipe", "select", config, 4).returncode == 0
        send(200, 0, 200)
        assert [record.status for record in daemon.plc.wait_for_results(2)] == ["P", "F"]
        assert (config.parent / "state/control").stat().st_mode & 0o777 == 0o600
    with Daemon(config) as daemon:
        assert wait_until(lambda: daemon.plc.records)[0].recipe == 4


def test_a_trial_judges_and_publishes_and_never_reports_ready(line, camera, good_tiles):
    config = line(trial=True, publish=ANY_PORT, plc={"tcp": {"listen": f"127.0.0.1:{free_port()}"}})
    with Daemon(config) as daemon, zmq.Context() as context, context.socket(zmq.SUB) as plant:
        plant.subscribe("")
        plant.connect(f"tcp://127.0.0.1:{daemon.port('publish_listening')}")
        with subprocess.Popen([*TILEGATE, "plc", "watch", config], stdout=subprocess.PIPE, text=True) as watch:
            wait_until(lambda: "offline, recipe 1" in watch.stdout.readline())
            camera.send_live(good_tiles[0])
            assert watch.stdout.readline().endswith(" pass\n")
            watch.terminate()
        assert plant.poll(10_000)
        assert plant.recv_json()["checks"] == wait_until(lambda: daemon.events("part"))[0]["checks"]
    assert "R" not in {record.status for record in daemon.plc.records if record.kind == "H"}


def test_a_write_from_an_unlisted_address_is_refused_and_garbage_gets_an_exception():
    handshake = Mock()

    def answer(request, may_write):
        frame = bytes.fromhex(f"0007 0000 00{len(bytes.fromhex(request)) + 1:02x} 01 {request}")
        return asyncio.run(ModbusAdapter(Modbus(), handshake)._answer(frame, may_write, "192.0.2.8"))[7:].hex()

    assert answer("06 0068 0001", False) == "8601"
    assert [answer(request, True) for request in ("03 0000", "03 0000 0000", "2b 0e01 00")] == ["8303", "8303", "ab01"]
    handshake.write.assert_not_called()


def test_node_opcua_reads_only_with_encryption_and_the_password(need, line, camera, good_tiles, tmp_path):
    need("node")
    if not (NODE_CLIENT.parent / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "node-opcua is not installed: npm install in tests/opcua"
        )
    (tmp_path / "password").write_text("s3cret-word\r\n")
    address = f"127.0.0.1:{free_port()}"

    def read(security, user, password):
        command = [
            shutil.which("node"),
            NODE_CLIENT,
            f"opc.tcp://{address}",
            security,
            user,
            password,
            tmp_path / "pki",
        ]
        return json.loads(subprocess.run(command, capture_output=True, timeout=60).stdout.splitlines()[-1])

    plc = {"opcua": {"listen": address, "password_file": "password"}, "pass_lifetime_ms": 50}
    with Daemon(line(plc=plc), stderr=subprocess.STDOUT) as daemon:
        wait_until(lambda: daemon.events("opcua_listening"))
        camera.send_live(good_tiles[0])
        daemon.plc.wait_for_results(1)
        found = read("encrypted", "tilegate", "s3cret-word")
        assert (found["CurrentState"], found["Passed"]) == ("Operational", 1)
        assert found["write"] in ("BadUserAccessDenied", "BadNotWritable")
        result = json.loads(found["Result.ResultContent"])
        assert (result["ResultId"], result["ResultEvaluation"], result["Reason"]) == (1, 3, 50)
        for attempt in ("encrypted", "tilegate", "wrong"), ("encrypted", "", ""), ("none", "tilegate", "s3cret-word"):
            assert list(read(*attempt)) == ["error"]
    assert "s3cret" not in json.dumps(daemon.log)
    assert (tmp_path / "state/opcua/key.pem").stat().st_mode & 0o077 == 0
