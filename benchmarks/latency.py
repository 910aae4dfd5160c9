"""The daemon under a source that does not wait, with all default checks and recording, timed at PLC clients.

usage: python -m benchmarks.latency [tiles] [slates] [large] [sources] [--seconds=N]
"""

import gc
import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from asyncua.sync import Client
from pymodbus.client import ModbusTcpClient

from acquisition.images import list_images, read_image
from acquisition.simulator import slates, tiles
from benchmarks.common import against, heading, prepare_line, row, worker_mb
from benchmarks.scans import USUAL, Tiles
from service.plc.handshake import LATEST
from service.verdict import Reason
from tests.camera.camera import Camera, build_producer
from tests.daemon import Daemon, free_port, write_line

POLL_S = 0.005


def prepare(name, folder):
    """Returns the parts a minute, and the ms within which 99% are wanted."""
    if name == "slates":
        prepare_line(folder, "slate", slates.draw, slates.FAULTS, slates.MM_PER_PX)
        return 300, 200
    if name == "large":  # as BMP, since these are too many to hold, and decoding is no work that a camera needs
        prepare_line(folder, "tile", Tiles(USUAL, 4096).draw, tiles.FAULTS, (0.15, 0.15), 10, "bmp")
        return 60, 1000
    prepare_line(folder, "tile", tiles.TileDesign(USUAL).draw, tiles.FAULTS, tiles.MM_PER_PX)
    return 600, 100


def latencies_ms(plc):
    """The age when sent, and the time from then to the client: the record's clock is this machine's."""
    received = zip(plc.records, plc.received_at, strict=False)
    return [r.age_ms + (at * 1000 - r.clock_ms) % 100_000 for r, at in received if r.kind == "R"]


def sustained(name, folder, seconds):
    per_minute, wanted_ms = prepare(name, folder)
    parts = per_minute * seconds // 60
    source = {"kind": "replay", "images": "scans", "parts_per_minute": per_minute, "parts": parts}
    with Daemon(write_line(folder, "recipe", source)) as daemon:
        while len(daemon.plc.results) < parts - 20:
            time.sleep(1)
        megabytes = worker_mb(daemon)
        daemon.finish()
    codes = [result.code for result in daemon.plc.results]
    inspected, bad = sum(code < Reason.LATE for code in codes), sum(0 < code < Reason.LATE for code in codes)
    thumbnails, scans = (len(list(folder.glob(f"state/{kind}/*/*.*"))) for kind in ("thumbnails", "scans"))
    median, most, worst = np.quantile(latencies_ms(daemon.plc), [0.5, 0.99, 1])
    heading("line", "inspected", "rejected", "thumbnails", "scans", "median ms", "99% ms", "worst ms", "worker MB")
    counts = f"{inspected} of {parts}", bad, thumbnails, scans
    row(
        f"{name}, {per_minute} a minute",
        *counts,
        f"{median:.0f}",
        against(most, most=wanted_ms),
        f"{worst:.0f}",
        f"{megabytes:.0f}",
    )


def _feed(camera, scans, parts):
    began = time.monotonic()
    for part in range(parts):
        time.sleep(max(began + part / 5 - time.monotonic(), 0))
        camera.send_live(scans[part % len(scans)])


def _polled(modbus_port, opcua_port, parts):
    """Each result's age when it is first read."""
    over_modbus, over_opcua = {}, {}
    with (
        ModbusTcpClient("127.0.0.1", port=modbus_port) as modbus,
        Client(f"opc.tcp://127.0.0.1:{opcua_port}") as opcua,
    ):
        node = opcua.get_node("ns=2;s=Result.ResultContent")
        while len(over_modbus) < parts:
            registers = modbus.read_holding_registers(LATEST, count=11).registers
            over_modbus.setdefault(registers[0], registers[10])
            result = json.loads(node.read_value())
            over_opcua.setdefault(result["ResultId"], result["AgeMs"])
            time.sleep(POLL_S)
    return list(over_modbus.values())[1:], list(over_opcua.values())[1:]


def sources(folder, parts=100):
    prepare("tiles", folder)
    camera, nodes = Camera(), [["PixelFormat", "RGB8"], ["Width", 1000], ["Height", 1000]]
    heading("300 tiles a minute from", "inspected", "99% ms: socket", "Modbus", "OPC UA")
    for source in (
        {"kind": "replay", "images": "scans", "parts_per_minute": 300},
        {"kind": "simulator", "design": USUAL, "faulty_share": 0.1, "parts_per_minute": 300},
        {"kind": "genicam", "cti": str(build_producer(folder)), "nodes": nodes},
    ):
        plc = {"modbus": {"listen": "127.0.0.1:0"}, "opcua": {"listen": f"127.0.0.1:{free_port()}", "security": "none"}}
        with Daemon(write_line(folder, "recipe", source, plc=plc), env=camera.environment) as daemon:
            daemon.plc.wait_for_state("R")
            if source["kind"] == "genicam":
                scans = list(map(read_image, list_images(folder / "scans")))
                threading.Thread(target=_feed, args=(camera, scans, parts + 20), daemon=True).start()
            polled = _polled(daemon.port("modbus_listening"), daemon.port("opcua_listening"), parts)
            results, latencies = daemon.plc.results, latencies_ms(daemon.plc)
        inspected = f"{sum(result.code < Reason.LATE for result in results)} of {len(results)}"
        row(source["kind"], inspected, *(f"{np.quantile(each, 0.99):.0f}" for each in (latencies, *polled)))


def main():
    seconds = next((int(word[10:]) for word in sys.argv if word.startswith("--seconds=")), 600)
    gc.disable()  # a full collection would hold the clients up
    for name in (word for word in sys.argv[1:] if not word.startswith("--")):
        with tempfile.TemporaryDirectory() as scratch:
            sources(Path(scratch)) if name == "sources" else sustained(name, Path(scratch), seconds)


if __name__ == "__main__":
    main()
