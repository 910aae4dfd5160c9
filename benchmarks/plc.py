"""A simulated PLC with a 10 ms cycle and an ejector, over each protocol; and good clients among misbehaving ones.

usage: python -m benchmarks.plc [modbus] [socket] [crowd] [--parts=N]
"""

import contextlib
import gc
import multiprocessing
import os
import socket
import struct
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from pymodbus.client import ModbusTcpClient

from acquisition.images import write_image
from benchmarks.common import taught
from service.inspection.training.teach import TrainingOptions
from service.ipc import control
from service.plc.handshake import LATEST, QUEUED, Command
from service.plc.record import RECORD_BYTES, Record
from tests.camera.camera import Camera, build_producer
from tests.daemon import Daemon, write_line

SIDE, CYCLE_S, SPACING_S = 96, 0.01, 0.05
TO_CAMERA_S, TO_EJECTOR_S = 0.1, 0.6  # from the PLC's sensor
WINDOW_MS, SLACK_S = [71, 119], 0.02  # round the 90 to 100 ms from the PLC's cycle to the camera
CHANGES = 50
FAULTS = "the camera misses it", "the PLC misses it", "reconnect", "late acknowledgement"
ANY_PORT = {"listen": "127.0.0.1:0"}


def face(rng, bad=False):
    return rng.normal(np.array([170, 140, 110]) + 12 * bad, 3, (SIDE, SIDE, 3)).astype(np.uint8)


def recipes(folder, rng):
    for number in "12":
        taught([face(rng) for _ in range(20)], TrainingOptions("tile", ["shade"]), folder / number)
    return {number: number for number in "12"}


class OverModbus:
    """Matches by its own number."""

    def __init__(self, daemon, folder):
        self._client, self.torn = ModbusTcpClient("127.0.0.1", port=daemon.port("modbus_listening")), 0
        self._requests = self.changes = self._answered = 0

    def reconnect(self):
        self._client.close()

    def sense(self, part, now):
        self._client.write_register(Command.PART_NUMBER, part + 1)

    def select(self, recipe):
        self._requests += 1
        self._client.write_registers(Command.RECIPE, [recipe, self._requests])

    def results(self, now):
        for _ in range(4):
            registers = self._client.read_holding_registers(0, count=LATEST + 11).registers
            if registers[12] != self._answered:
                self._answered, self.changes = registers[12], self.changes + (registers[13] == 0)
            for sequence, high, low, passed, reason, grade, *_ in registers[QUEUED:], registers[LATEST:]:
                whole = sequence == (high * 65536 + low - 1) % 65535 + 1 and passed == (reason == 0) == (grade > 0)
                self.torn += bool(sequence) and not whole
            if not registers[QUEUED]:
                return
            self._client.write_register(Command.ACKNOWLEDGE, registers[QUEUED])
            if registers[QUEUED + 9]:
                yield registers[QUEUED + 9] - 1, registers[QUEUED + 2], bool(registers[QUEUED + 3])


class OverSocket:
    """Matches by age against its own sensor's edges, and corrects for a record that was held up by its clock."""

    def __init__(self, daemon, folder):
        self._address, self._state, self._link, self._edges = daemon.address, folder / "state", None, []
        self.torn = self.changes = 0
        self.reconnect()

    def reconnect(self):
        if self._link:
            self._link.close()
        self._link, self._unread, self._least_lag = (
            socket.create_connection(self._address),
            b"",
            getattr(self, "_least_lag", None),
        )
        self._link.setblocking(False)

    def sense(self, part, now):
        self._edges = [*self._edges[-30:], (part, now)]

    def select(self, recipe):
        def ask():
            self.changes += control.ask(self._state, select=recipe)["code"] == 0

        threading.Thread(target=ask).start()

    def results(self, now):
        with contextlib.suppress(BlockingIOError):
            self._unread += self._link.recv(65536)
        while len(self._unread) >= RECORD_BYTES:
            line, self._unread = self._unread[:RECORD_BYTES], self._unread[RECORD_BYTES:]
            self.torn += not line.endswith(b"\r\n")
            record = Record.decode(line)
            lag = (time.monotonic() - record.clock_ms / 1000 + 50) % 100
            self._least_lag = min(lag, self._least_lag or lag)
            sensed_at = time.monotonic() - (lag - self._least_lag) - record.age_ms / 1000 - TO_CAMERA_S
            near = [part for part, at in self._edges if abs(at - CYCLE_S / 2 - sensed_at) < SLACK_S]
            if record.kind == "R" and len(near) == 1:
                yield near[0], record.part, record.status == "P"


def belt(camera, began, bad, faults, sent, behind_s):
    rng = np.random.default_rng(1)
    scans = [[face(rng, is_bad) for _ in range(50)] for is_bad in (False, True)]
    for part, is_bad in enumerate(bad.tolist()):
        time.sleep(max(began + part * SPACING_S + TO_CAMERA_S - time.monotonic(), 0))
        behind_s.append(time.monotonic() - began - part * SPACING_S - TO_CAMERA_S)
        if faults.get(part) != FAULTS[0] and camera.send_live(scans[is_bad][part % 50]):
            sent.append(part)


def eject(protocol, folder, parts):
    rng, camera, sent, behind_s = np.random.default_rng(0), Camera(), [], []
    os.environ["TILEGATE_TEST_CAMERA"] = str(camera.folder)
    nodes = [["PixelFormat", "RGB8"], ["Width", SIDE], ["Height", SIDE]]
    source = {"kind": "genicam", "cti": str(build_producer(folder)), "nodes": nodes}
    keys = {"modbus": ANY_PORT, "number_window_ms": WINDOW_MS} if protocol is OverModbus else {}
    bad = rng.random(parts) < 0.3
    faults = {int(part): FAULTS[i % 4] for i, part in enumerate(rng.choice(parts, parts // 50, replace=False))}
    with Daemon(write_line(folder, "", source, recipes=recipes(folder, rng), plc=keys)) as daemon:
        gc.disable()  # a full collection here would stop the belt and the PLC for longer than parts are apart
        daemon.plc.wait_for_state("R")
        plc, began, told, part, deaf_until = protocol(daemon, folder), time.monotonic() + 0.5, {}, 0, 0
        threading.Thread(target=belt, args=(camera, began, bad, faults, sent, behind_s)).start()
        while (now := time.monotonic()) < began + parts * SPACING_S + TO_EJECTOR_S:
            if part < parts and now >= began + part * SPACING_S:
                if faults.get(part) == "reconnect":
                    plc.reconnect()
                if faults.get(part) != FAULTS[1]:
                    plc.sense(part, now)
                if part % (parts // CHANGES) == 1:
                    plc.select(2 - part // (parts // CHANGES) % 2)
                deaf_until, part = now + 0.1 if faults.get(part) == FAULTS[3] else deaf_until, part + 1
            for own, part_id, passed in plc.results(now) if now > deaf_until else ():
                if now < began + own * SPACING_S + TO_EJECTOR_S:  # a second verdict for one part makes it unsure
                    told[own] = part_id, passed and own not in told
            time.sleep(CYCLE_S - (time.monotonic() - began) % CYCLE_S)
    camera.close()
    id_of = {own: i + 1 for i, own in enumerate(sent)}
    escaped = [own for own, (part_id, passed) in told.items() if passed and (bad[own] or id_of.get(own) != part_id)]
    clear = [own for own in range(parts) if not bad[own] and not any(own + d in faults for d in range(-2, 3))]
    missed = [own for own in clear if told.get(own, (0,))[0] != id_of.get(own)]
    print(f"\n{protocol.__name__}: {parts} parts, {len(faults)} faults, {plc.changes} product changes (simulated)")
    print(f"bad or uninspected past the ejector: {len(escaped)}; torn reads: {plc.torn};", end=" ")
    print(f"good parts clear of a fault without their own verdict: {len(missed)} of {len(clear)}")
    print(f"The simulated belt was at worst {max(behind_s) * 1000:.0f} ms behind its clock.")
    for own in missed:
        print(f"part {own}: the belt was {max(behind_s[max(own - 3, 0) : own + 1]) * 1000:.0f} ms behind just before")


def misbehave(kind, port):
    """Silent, deaf while it asks as fast as it can, sending garbage, or dripping half a request."""
    request = struct.pack(">3H2B2H", 1, 0, 6, 1, 3, 0, 60)
    while True:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as link:
            while True:
                link.sendall([b"", request * 50, os.urandom(4096), request[:5]][kind])
                time.sleep([60, 0.001, 0.001, 1][kind])
        time.sleep(0.01)


def _crowd_of(ports):
    os.nice(19)  # they stand for other machines, so they should not take this one's processor
    for i in range(20):
        threading.Thread(target=misbehave, args=(i // 2 % 4, ports[i % 2]), daemon=True).start()
    time.sleep(600)


def crowd(folder, parts):
    rng, parts = np.random.default_rng(0), min(parts, 600)
    write_image(folder / "scans/a.png", face(rng))
    source = {"kind": "replay", "images": "scans", "parts_per_minute": 1190, "parts": parts + 20}
    with Daemon(write_line(folder, "", source, recipes=recipes(folder, rng), plc={"modbus": ANY_PORT})) as daemon:
        port, seen = daemon.port("modbus_listening"), {}
        others = multiprocessing.Process(target=_crowd_of, args=((daemon.address[1], port),), daemon=True)
        others.start()
        with ModbusTcpClient("127.0.0.1", port=port) as client:
            while max(seen, default=0) < parts:
                seen.setdefault(client.read_holding_registers(LATEST, count=11).registers[0], time.monotonic())
                time.sleep(CYCLE_S - time.monotonic() % CYCLE_S)
        others.kill()
    received = {
        r.part: (r.clock_ms, at)
        for r, at in zip(daemon.plc.records, daemon.plc.received_at, strict=True)
        if r.kind == "R"
    }
    over_socket = [(at * 1000 - sent_ms) % 100_000 for sent_ms, at in received.values()]
    over_modbus = [(at * 1000 - received[part][0]) % 100_000 for part, at in seen.items() if part]
    print(f"\nWith 20 misbehaving clients, 99% of {parts} verdicts reached a good client within", end=" ")
    print(
        f"{np.quantile(over_socket, 0.99):.1f} ms on the socket, and {np.quantile(over_modbus, 0.99):.1f} ms on Modbus"
    )


def main():
    parts = next((int(word[8:]) for word in sys.argv if word.startswith("--parts=")), 10_000)
    for name in (word for word in sys.argv[1:] if not word.startswith("--")):
        with tempfile.TemporaryDirectory() as scratch:
            if name == "crowd":
                crowd(Path(scratch), parts)
            else:
                eject({"modbus": OverModbus, "socket": OverSocket}[name], Path(scratch), parts)


if __name__ == "__main__":
    main()
