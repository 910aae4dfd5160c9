"""The GenICam source, through harvesters itself."""

import contextlib
import ctypes.util
import time
from pathlib import Path

import genicam
import numpy as np
import pytest

from acquisition.assembler import Assembler, Scan
from acquisition.camera.frame_ids import FrameIds
from acquisition.rows import SourceDown
from acquisition.simulator import slates
from acquisition.sources import open_source
from config.errors import InputError
from config.line import GenicamSource
from tests.waiting import wait_until

VIKY = Path(genicam.__file__).with_name("viky.cti")


@contextlib.contextmanager
def scanning(cti, width=100, height=8, pixel_format="Mono8", **keys):
    """Yields a function that reads until so many more scans are complete."""
    nodes = [("PixelFormat", pixel_format), ("Width", width), ("Height", height)]
    with contextlib.closing(open_source(GenicamSource(kind="genicam", cti=cti, **{"nodes": nodes} | keys))) as source:
        assembler = Assembler(source.margin_rows, source.max_part_rows)
        source.start(0)

        def next_scans(count):
            found = []

            def read():
                block = source.read()
                found.extend(event for event in (assembler.feed(block) if block else ()) if isinstance(event, Scan))
                return len(found) >= count

            wait_until(read, 10)
            return found

        yield next_scans


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def test_slates_on_the_frame_trigger_arrive_byte_for_byte(cti, camera, good_slates):
    with scanning(cti, *slates.SCAN_SHAPE[::-1], serial="test-camera") as next_scans:
        assert all(camera.send(slate) for slate in good_slates[:3])
        found = next_scans(3)
    assert [scan.pixels.tobytes() for scan in found] == [slate.tobytes() for slate in good_slates[:3]]


@pytest.mark.parametrize(("pixel_format", "order"), [("RGB8", 1), ("BGR8", -1)])
@pytest.mark.parametrize("padding", [0, 5])
def test_colour_comes_as_rgb_without_its_padding(cti, camera, rng, pixel_format, order, padding):
    frame = noise(rng, 8, 100, 3)
    with scanning(cti, pixel_format=pixel_format) as next_scans:
        camera.send(frame[..., ::order].copy(), padding=padding)
        assert np.array_equal(next_scans(1)[0].pixels, frame)


@pytest.mark.parametrize(("active", "on", "off"), [("high", 0b110, 0b011), ("low", 0b011, 0b110)])
def test_the_sensor_can_be_a_level_in_the_chunk_data(cti, camera, rng, active, on, off):
    belt, sensed = noise(rng, 14, 8, 100), [3, 4, 5, 9, 10]
    with scanning(cti, trigger="level", sensor_bit=2, sensor_active=active) as next_scans:
        for i, frame in enumerate(belt):
            assert camera.send(frame, lines=on if i in sensed else off)
        first, second = next_scans(2)
    assert np.array_equal(first.pixels, np.concatenate(belt[1:8]))
    assert np.array_equal(second.pixels, np.concatenate(belt[7:13]))


def test_a_level_with_no_chunk_data_is_a_fault_and_not_an_idle_belt(cti, camera, rng):
    with scanning(cti, trigger="level") as next_scans, pytest.raises(SourceDown, match="chunk"):
        camera.send(noise(rng, 8, 100))
        next_scans(1)


def test_a_frame_lost_within_a_part_spoils_it(cti, camera, rng):
    with scanning(cti, trigger="level", margin_rows=8) as next_scans:
        for i, level in enumerate([0, 1, 1, 1, 0, 0, 1, 0]):
            camera.next_id += i == 2
            camera.send(noise(rng, 8, 100), lines=level)
        assert [scan.rows_lost for scan in next_scans(2)] == [True, False]


def test_incomplete_short_and_missing_frames_are_each_one_lost_part(cti, camera, rng):
    frame = noise(rng, 8, 100)
    with scanning(cti) as next_scans:
        camera.send(frame)
        camera.send(frame, incomplete=True)
        camera.send(frame)
        camera.send(frame[:5])
        camera.next_id += 2
        camera.send(frame)
        assert [scan.rows_lost for scan in next_scans(7)] == [False, True, False, True, True, True, False]


def test_frames_that_found_no_buffer_are_lost_parts(cti, camera, rng):
    frame = noise(rng, 8, 100)
    with scanning(cti) as next_scans:
        stored = [camera.send(frame) for _ in range(131)]
        assert stored.count(False) == 3
        assert not any(scan.rows_lost for scan in next_scans(128))
        camera.send(frame)
        assert [scan.rows_lost for scan in next_scans(4)] == [True, True, True, False]


def test_a_frame_that_waited_in_the_driver_is_not_taken_for_fresh(cti, camera, rng):
    with scanning(cti) as next_scans:
        camera.send(noise(rng, 8, 100))
        sent_at = time.monotonic()
        assert next_scans(1)[0].last_row_at <= sent_at


def test_a_pulled_cable_is_noticed(cti, camera, rng):
    with scanning(cti) as next_scans, pytest.raises(SourceDown, match="does not answer"):
        camera.send(noise(rng, 8, 100))
        next_scans(1)
        camera.unplug()
        next_scans(1)


def test_a_camera_that_is_not_there_may_come_later(cti, camera):
    with pytest.raises(SourceDown, match="lists: test-camera"), scanning(cti, serial="other"):
        pass


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"pixel_format": "YUV422_8"}, "YUV422_8 is not supported"),
        ({"pixel_format": "Mono9"}, "it takes Mono8, RGB8"),
        ({"width": 20000}, "Width = 20000; it takes whole numbers from 1 to 16384"),
        ({"width": "wide"}, "Width = 'wide'"),
        ({"nodes": [("Widht", 1)]}, "no node Widht"),
        ({"nodes": [("PayloadSize", 1)]}, "cannot be written"),
        ({"width": 16384, "height": 16384}, "250 megapixels"),
    ],
)
def test_wrong_settings_are_named(cti, camera, keys, words):
    with pytest.raises(InputError, match=words), scanning(cti, **keys):
        pass


@pytest.mark.parametrize("path", [__file__, ctypes.util.find_library("m")])
def test_a_file_that_is_no_producer_is_refused_without_a_crash(path):
    with pytest.raises(InputError, match="not a GenTL producer"), scanning(path):
        pass


@pytest.mark.parametrize(("pixel_format", "shape"), [("Mono8", (120, 200)), ("RGBa8", (120, 200, 3))])
def test_a_producer_that_we_did_not_write_gives_whole_moving_pictures(pixel_format, shape):
    with scanning(VIKY, 200, 120, pixel_format, serial="1") as next_scans:
        found = next_scans(3)
    assert [scan.pixels.shape for scan in found] == [shape] * 3
    assert len({scan.pixels.tobytes() for scan in found}) == 3


def test_with_several_cameras_the_serial_number_is_asked_for():
    with pytest.raises(InputError, match="0, 1, 2"), scanning(VIKY):
        pass


@pytest.mark.parametrize(
    ("ids", "missing"), [([65534, 65535, 1], 0), ([65534, 2], 2), ([65535, 65536], 0), ([0, 0], 0), ([900, 1], 1)]
)
def test_frame_ids_wrap_and_restart(ids, missing):
    assert sum(map(FrameIds().missing_before, ids)) == missing
