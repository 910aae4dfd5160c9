"""Everything round the daemon: a belt under the test camera, a PLC that reconnects, and a small disk."""

import contextlib
import socket
import struct
import subprocess
import threading
import time
from dataclasses import dataclass

import cv2
import numpy as np

from acquisition.simulator import tiles
from acquisition.simulator.scene import expose
from service.inspection.inspect import inspect
from service.inspection.recipe import load_recipe
from service.inspection.training.teach import TrainingOptions, teach
from service.plc.record import RECORD_BYTES, Record
from tests.camera.camera import Camera, build_producer
from tests.daemon import Daemon, exported, free_port, write_line

SIDE, POOL, BAD_SHARE = 400, 100, 0.3
BLURRED = 25  # scans, which follow the pool


@dataclass(frozen=True)
class Sent:
    scan: int  # of the pool
    at: float  # when the camera had delivered it, or failed to


class Plc(threading.Thread):
    """`heard` holds the number of the connection, the time and the record."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.port, self.heard, self.plugged = port, [], True

    def run(self):
        for connection in range(10**9):
            time.sleep(0.02)
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as link:
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # closes with a reset
                while self.plugged and len(line := link.recv(RECORD_BYTES, socket.MSG_WAITALL)) == RECORD_BYTES:
                    self.heard.append((connection, time.monotonic(), Record.decode(line)))


class Plant:
    """The window sets how long a part takes to inspect."""

    def __init__(self, folder, window):
        rng, design = np.random.default_rng(0), tiles.TileDesign(8, SIDE)
        good = [design.draw(rng) for _ in range(12)]
        files = teach(list(map(str, range(12))), good.__getitem__, TrainingOptions("tile", window=window), folder).files
        files.write(folder / "recipe")
        self.bad = rng.permutation(POOL) < BAD_SHARE * POOL
        self.scans = [design.draw(rng, tiles.FAULTS[0] if bad else None, delta_e=6) for bad in self.bad]
        recipe = load_recipe(files)
        for number in range(BLURRED):
            soft = cv2.GaussianBlur(self.scans[number].astype(np.float32), (0, 0), recipe.focus.limit_px + 1)
            self.scans.append(expose(rng, soft, tiles.NORMAL.sensor))
        self.bad = [*self.bad, *self.bad[:BLURRED]]
        self.judgements = [inspect(scan, recipe) for scan in self.scans]
        self.capacity = 2 * 1000 / np.median([judgement.ms for judgement in self.judgements])  # parts a second

        self.disk = folder / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", self.disk], check=True)
        self.camera, self.plc, self.sent, self.burst_sizes = Camera(), Plc(free_port()), [], []
        nodes = [["PixelFormat", "RGB8"], ["Width", SIDE], ["Height", SIDE]]
        source = {"kind": "genicam", "cti": str(build_producer(folder)), "nodes": nodes}
        plc = {"tcp": {"listen": f"127.0.0.1:{self.plc.port}"}}
        plc["opcua"] = {"listen": f"127.0.0.1:{free_port()}", "security": "none"}
        keys = {"state_dir": "disk/state", "records": {"image_budget_mb": 100}, "queue_mb": 64}
        keys["web"] = {"listen": "127.0.0.1:0"}
        self.config = write_line(folder, "recipe", source, plc=plc, **keys)
        self.state_dir, self.set_aside, self.lost_with_the_journal = self.disk / "state", [], []
        self.most_too_young_s = 0.0  # by which a verdict understated its age
        self.start()
        self.plc.start()

    def start(self):
        self.daemon = Daemon(self.config, env=self.camera.environment)

    def pids(self, role):
        """Of those that run now."""
        return [self.daemon.process.pid] if role == "hub" else self.daemon.pids(role)[-2 if role == "worker" else -1 :]

    def run_belt(self, seconds, per_second, meanwhile=lambda: None, send=None, blurred=False):
        """A part that comes while the camera is closed passes unseen. `send` stands for a camera that is ill."""
        until = (due := time.monotonic()) + seconds
        while (due := due + 1 / per_second) < until and time.monotonic() < until:
            meanwhile()
            time.sleep(max(due - time.monotonic(), 0))
            scan = POOL + len(self.sent) % BLURRED if blurred else len(self.sent) % POOL
            if self.camera.is_open():
                (send or self.camera.send_live)(self.scans[scan])
            self.sent.append(Sent(scan, time.monotonic()))

    def new_place(self):
        """For records that are taken from under the daemon. The observer still reads them."""
        self.set_aside.append(self.disk / f"aside-{len(self.set_aside)}")
        self.set_aside[-1].mkdir()
        return self.set_aside[-1] / "state"

    def records(self, *options):
        configs = [write_line(folder, "", {"kind": "simulator"}) for folder in self.set_aside]
        return [record for config in (*configs, self.config) for record in exported(config, *options)]

    def close(self):
        self.daemon.__exit__()
        self.camera.close()
        subprocess.run(["umount", self.disk], check=True)
