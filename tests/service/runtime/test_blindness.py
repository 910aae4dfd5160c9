"""Ways in which a line can go blind while frames keep coming, as the PLC sees them."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from service.monitors.focus import FocusWatch
from service.plc.handshake import Command
from service.verdict import Focus, Reason
from tests.daemon import Daemon, camera_line, tilegate
from tests.scans import MM_PER_PX, SCAN_PX, tile
from tests.waiting import wait_until

SHAPE = SCAN_PX, SCAN_PX, 3


@pytest.fixture(scope="module")
def blank_recipe(taught):
    rng = np.random.default_rng(0)
    return taught([tile(rng) for _ in range(12)], checks=["geometry"], mm_per_px=MM_PER_PX)


@pytest.fixture
def line(tmp_path, blank_recipe, cti, camera):
    return lambda **keys: camera_line(tmp_path, blank_recipe[0], cti, SHAPE, **keys)


def codes(daemon, camera, scans):
    return [result.code for result in daemon.results_of(camera.send, scans)]


def test_a_camera_that_repeats_a_frame_passes_nothing_and_is_a_fault(line, camera, rng):
    with Daemon(line()) as daemon:
        assert codes(daemon, camera, [tile(rng)] * 4) == [0, *[Reason.ROWS_LOST] * 3]
        daemon.plc.wait_for_state("E", 6)
        assert codes(daemon, camera, [tile(rng)]) == [0]
        daemon.plc.wait_for_state("R")


@pytest.mark.parametrize(("timestamps", "code"), [(True, 0), (False, Reason.LATE)])
def test_a_part_that_waited_in_the_driver_passes_only_if_its_time_is_known(line, camera, rng, timestamps, code):
    camera.switched_on_ns, waiting = camera.switched_on_ns if timestamps else None, tile(rng)
    with Daemon(line()) as daemon:
        wait_until(lambda: codes(daemon, camera, [tile(rng)]) == [0])
        os.kill(acquisition := daemon.pids("acquisition")[0], signal.SIGSTOP)
        threading.Timer(0.2, os.kill, (acquisition, signal.SIGCONT)).start()
        assert codes(daemon, camera, [waiting]) == [code]
    assert daemon.plc.results[-1].age_ms >= 150


def test_the_first_of_two_parts_in_one_tracking_window_does_not_leave_as_a_pass(line, camera, rng):
    plc, scans = {"modbus": {"listen": "127.0.0.1:0"}, "number_window_ms": [0, 2000]}, [tile(rng) for _ in range(2)]
    with Daemon(line(line={"plc": plc, "deadline_ms": 5000})) as daemon:
        daemon.plc.wait_for_state("R")
        with ModbusTcpClient("127.0.0.1", port=daemon.port("modbus_listening")) as client:
            client.write_register(Command.PART_NUMBER, 77)
        for scan in scans:
            time.sleep(0.4)  # the first is judged well before the second comes
            camera.send(scan)
        assert [(r.code, r.plc_number) for r in daemon.plc.wait_for_results(2)] == [(Reason.NO_MATCH, 0)] * 2


def test_a_lens_that_goes_out_of_focus_is_an_alarm_and_then_nothing_passes(line, blank_recipe, camera, rng):
    focus = blank_recipe[1].focus

    def blurred(blur_px, count):
        return [tile(rng, blur_px=np.hypot(0.5, blur_px)) for _ in range(count)]

    with Daemon(config := line()) as daemon:
        assert codes(daemon, camera, blurred(0, 3) + blurred((focus.alarm_px + focus.limit_px) / 2, 8)) == [0] * 11
        assert wait_until(lambda: daemon.events("focus_drift"))[0]["blur_px"] > focus.alarm_px
        assert 0 not in codes(daemon, camera, blurred(focus.limit_px + 0.6, 9))[5:]
        assert daemon.plc.results[-1].code == Reason.NOT_READY
        daemon.plc.wait_for_state("E", 7)
        assert tilegate("status", config).returncode == 1
        assert codes(daemon, camera, blurred(0, 6))[-2:] == [0, 0]
        daemon.plc.wait_for_state("R")
        wait_until(lambda: daemon.events("focus_drift_cleared"))


def test_a_soft_scan_now_and_then_raises_nothing():
    watch = FocusWatch()
    for part in range(100):
        watch.see(Focus(0.1 if part % 3 else 3.0, 0.5, 1.0))
        assert not (watch.drifting or watch.lost)


def test_a_calibration_that_is_named_and_is_not_there_stops_the_start(line):
    refused = tilegate("run", line(calibration="calibraton.npz"), timeout=30)
    assert (refused.returncode, "source.calibration: no such file" in refused.stderr) == (2, True)


def test_a_reload_that_changes_the_camera_does_not_wait_for_a_stuck_sensor(tmp_path, blank_recipe, cti, camera, rng):
    def write(sensor_active):
        keys = {"trigger": "level", "max_part_rows": 100, "sensor_active": sensor_active}
        return camera_line(tmp_path, blank_recipe[0], cti, (32, SCAN_PX, 3), **keys)

    with Daemon(write("high")) as daemon:
        for level in 0, 0, *[1] * 10:
            camera.send(rng.integers(18, 26, (32, SCAN_PX, 3), np.uint8), lines=level)
        daemon.plc.wait_for_state("E", 3)
        write("low")
        os.kill(daemon.process.pid, signal.SIGHUP)
        wait_until(lambda: daemon.events("reloaded"), 30)
        daemon.plc.wait_for_state("R")
    assert "P" not in {result.status for result in daemon.plc.results}
