"""The real daemon in its own process, with its log and a PLC client."""

import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import tomlkit

from service.plc.record import RECORD_BYTES, Record
from tests.waiting import wait_until

TILEGATE = [sys.executable, "-P", "-m", "service.cli.main"]
_PORTS = itertools.count(10_000 + os.getpid() % 200 * 100)


def tilegate(*arguments, **options):
    return subprocess.run([*TILEGATE, *map(str, arguments)], capture_output=True, text=True, **options)


def free_port():
    """For a server that needs its port beforehand. The kernel gives none this low to another test meanwhile."""
    for port in _PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def exported(config, *options):
    finished = tilegate("records", "export", config, "--json", *options)
    assert finished.returncode == 0, finished.stderr
    return list(map(json.loads, finished.stdout.splitlines()))


def write_line(folder, recipe, source, **keys):
    path = Path(folder, "line.toml")
    line = {
        "recipes": {"1": str(recipe)},
        "source": source,
        "plc": {"tcp": {"listen": "127.0.0.1:0"}} | keys.pop("plc", {}),
    }
    path.write_text(tomlkit.dumps({"workers": 2} | line | keys))
    return path


def camera_line(folder, recipe, cti, shape, line=None, **keys):
    nodes = [["PixelFormat", "RGB8" if len(shape) == 3 else "Mono8"], ["Width", shape[1]], ["Height", shape[0]]]
    return write_line(folder, recipe, {"kind": "genicam", "cti": str(cti), "nodes": nodes} | keys, **line or {})


class PlcClient:
    def __init__(self, address):
        self.socket = socket.create_connection(address)
        self.records, self.received_at = [], []
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with self.socket, self.socket.makefile("rb") as stream:
            while line := stream.read(RECORD_BYTES):
                assert line.endswith(b"\r\n")
                self.received_at.append(time.monotonic())
                self.records.append(Record.decode(line))

    @property
    def results(self):
        return [record for record in self.records if record.kind == "R"]

    @property
    def state(self):
        beats = (record for record in reversed(self.records) if record.kind == "H")
        return next(((record.status, record.code) for record in beats), None)

    def wait_for_state(self, status, code=0):
        wait_until(lambda: self.state == (status, code))

    def wait_for_results(self, count):
        wait_until(lambda: len(self.results) >= count)
        return self.results


class Daemon:
    def __init__(self, config, **options):
        self.process = subprocess.Popen([*TILEGATE, "run", str(config)], stdout=subprocess.PIPE, **options)
        self.log = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            if line.endswith(b"\n"):  # a kill can cut the last
                self.log.append(json.loads(line))

    def __enter__(self):
        try:
            host, port = wait_until(lambda: self.events("plc_listening"))[0]["address"].split(":")
            self.address = host, int(port)
            self.plc = PlcClient(self.address)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()

    def events(self, name):
        return [event for event in self.log if event["event"] == name]

    def port(self, event):
        return int(wait_until(lambda: self.events(event))[0]["address"].split(":")[1])

    def pids(self, role):
        return [event["pid"] for event in self.events("process_started") if event["role"] == role]

    def results_of(self, send, scans):
        """Each scan is sent once the one before has its result."""
        for scan in scans:
            seen = len(self.plc.results)
            send(scan)
            yield self.plc.wait_for_results(seen + 1)[-1]

    def finish(self, seconds=60):
        """The exit code, once the log and the PLC's stream have ended."""
        code = self.process.wait(seconds)
        self._reader.join(10)
        self.plc.reader.join(10)
        return code
