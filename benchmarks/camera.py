"""Acquisition on the test camera: its rate, a fading lamp, and a cable that is pulled again and again.

usage: python -m benchmarks.camera [rate] [lamp] [cable]
"""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from acquisition.assembler import Scan
from acquisition.calibration.references import from_references
from acquisition.calibration.store import Calibration
from acquisition.scanner import Scanner
from acquisition.simulator import tiles
from acquisition.sources import open_source
from benchmarks.common import taught
from config.line import GenicamSource
from service.inspection.inspect import inspect
from service.inspection.training.teach import TrainingOptions
from tests.camera.camera import Camera, build_producer
from tests.camera.scanning import scanning
from tests.daemon import Daemon, write_line

WIDTH, HEIGHT, ROWS_PER_S, SECONDS = 2048, 128, 50_000, 60
PART_FRAMES, GAP_FRAMES = 16, 4
STRIP = 24


def _send_by_the_clock(camera, frames, core, result):
    """On the other core, waiting for no one: a frame that finds no buffer is dropped."""
    os.sched_setaffinity(0, {core})
    belt = np.random.default_rng(0).integers(10, 30, (HEIGHT, WIDTH, 3), np.uint8)
    part = belt + 130
    belt[:, :STRIP] = part[:, :STRIP] = 200
    dropped, began = not camera.send_live(belt, lines=0), time.monotonic()
    for i in range(frames):
        time.sleep(max(began + i * HEIGHT / ROWS_PER_S - time.monotonic(), 0))
        sensed = i % (PART_FRAMES + GAP_FRAMES) >= GAP_FRAMES and i < frames - GAP_FRAMES
        dropped += not camera.send_live(part if sensed else belt, lines=sensed)
    result.put((dropped, frames * HEIGHT / (time.monotonic() - began)))
    time.sleep(5)


def rate(scratch, cti, camera):
    """With a flat field, the white strip and a lens, and with the driver's own copy on the same core."""
    tables = np.full((2, 1, WIDTH, 3), [[[[4]]], [[[1.17]]]], np.float32)
    Calibration("RGB8", "uint8", *tables, lens=0.02).save(scratch / "rate.npz")
    nodes = [("PixelFormat", "RGB8"), ("Width", WIDTH), ("Height", HEIGHT)]
    keys = {"trigger": "level", "margin_rows": HEIGHT, "white_strip": (0, STRIP), "calibration": scratch / "rate.npz"}
    parts = SECONDS * ROWS_PER_S // HEIGHT // (PART_FRAMES + GAP_FRAMES)
    cores, result, frames = (
        os.sched_getaffinity(0),
        multiprocessing.Queue(),
        parts * (PART_FRAMES + GAP_FRAMES) + GAP_FRAMES,
    )
    os.sched_setaffinity(0, {max(cores)})
    sender = multiprocessing.Process(target=_send_by_the_clock, args=(camera, frames, min(cores), result))
    sender.start()
    source = open_source(GenicamSource(kind="genicam", cti=cti, nodes=nodes, **keys))
    scanner, whole, cpu_s, began = Scanner(source), [], time.process_time(), time.monotonic()
    source.start(0)
    while len(whole) < parts and time.monotonic() < began + SECONDS + 4:
        whole += [event.pixels is not None for event in scanner.read()[1] if isinstance(event, Scan)]
    load = (time.process_time() - cpu_s) / (time.monotonic() - began)
    source.close()
    dropped, rows_per_s = result.get()
    sender.kill()
    os.sched_setaffinity(0, cores)
    print(f"\n{WIDTH} RGB pixels at {rows_per_s:.0f} rows/s for {SECONDS} s: {dropped} frames dropped,", end=" ")
    print(f"{sum(whole)} of {parts} scans whole, {load:.0%} of one core")


def lamp(scratch, cti, camera):
    """The lamp fades by a tenth over 1,000 good tiles. After every fifth comes one that is a CIELAB unit off."""
    rng, side = np.random.default_rng(5), 600
    design = tiles.TileDesign(31, side, variation=tiles.TileVariation(0.13, 0.06, 0.17, 0.007, sensor=0.5))
    vignette = (1 - 0.25 * np.linspace(-1, 1, side + STRIP + 8) ** 2)[:, None].astype(np.float32)
    linear = (((np.arange(256) / 255 + 0.055) / 1.055) ** 2.4).astype(np.float32)

    def exposed(reflectance, light):
        view = cv2.copyMakeBorder(reflectance, 0, 0, STRIP + 8, 0, cv2.BORDER_CONSTANT, value=(1, 1, 1))
        return (view * (225 * light * vignette) + 5.5 + rng.standard_normal(view.shape, np.float32)).astype(np.uint8)

    white = np.ones((side, side, 3), np.float32)
    from_references("RGB8", False, exposed(white, 0), exposed(white, 1)).save(scratch / "lamp.npz")
    for strip in (0, STRIP), None:
        camera.reopened()
        with scanning(cti, len(vignette), side, "RGB8", calibration=scratch / "lamp.npz", white_strip=strip) as scans:

            def scan(light, fault=None, scans=scans, strip=strip):
                camera.send(exposed(linear[design.draw(rng, fault, 1.0)], light))
                return np.ascontiguousarray(scans(1)[0].pixels[:, 0 if strip else STRIP + 8 :])

            recipe = taught([scan(1) for _ in range(20)], TrainingOptions("tile", encoding="linear"))
            rejected, caught = [], []
            for i, light in enumerate(np.linspace(1, 0.9, 1000 if strip else 100)):
                rejected.append(not inspect(scan(light), recipe).passed)
                if i % 5 == 0:
                    caught.append(not inspect(scan(light, tiles.FAULTS[i // 5 % 4]), recipe).passed)
            print(f"\nLamp fading by 10%, {'with' if strip else 'without'} the strip (simulated):", end=" ")
            print(f"{sum(rejected)} of {len(rejected)} good rejected, {sum(caught)} of {len(caught)} off-shade caught")
            print(scans.health().troubles)


def cable(scratch, cti, camera):
    rng, design = np.random.default_rng(0), tiles.TileDesign(1, 400)
    good = [design.draw(rng) for _ in range(10)]
    taught(good, TrainingOptions("tile", ["shade"]), scratch / "recipe")
    nodes = [["PixelFormat", "RGB8"], ["Width", 400], ["Height", 400]]
    camera.reopened()
    with Daemon(write_line(scratch, "recipe", {"kind": "genicam", "cti": str(cti), "nodes": nodes})) as daemon:
        hub, noticed, sizes = psutil.Process(daemon.process.pid), [], []
        for pull in range(21):
            daemon.plc.wait_for_state("R")
            camera.send_live(good[0])
            daemon.plc.wait_for_results(pull + 1)
            sizes.append(f"{hub.memory_info().rss / 2**20:.1f} MB and {hub.num_fds()} files")
            if pull < 20:
                camera.unplug()
                pulled_at = time.monotonic()
                daemon.plc.wait_for_state("E", 1)
                noticed.append(time.monotonic() - pulled_at)
                camera.plug()
    passed = sum(record.status == "P" for record in daemon.plc.results)
    print(f"\n20 cable pulls: the PLC knew within {max(noticed):.2f} s, and {passed} of 21 parts between them passed")
    print(f"The hub had {sizes[0]} before, {sizes[1]} after one, and {sizes[-1]} after all")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        cti = build_producer(scratch)
        for name in sys.argv[1:]:
            camera = Camera()
            os.environ["TILEGATE_TEST_CAMERA"] = str(camera.folder)
            {"rate": rate, "lamp": lamp, "cable": cable}[name](Path(scratch), cti, camera)
            camera.close()


if __name__ == "__main__":
    main()
