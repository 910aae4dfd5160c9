"""The GenICam source, through harvesters itself."""

import ctypes.util
import time
from pathlib import Path

import genicam
import numpy as np
import pytest

from acquisition.camera.frame_ids import FrameIds
from acquisition.camera.pixels import RowFormat
from acquisition.rows import SourceDown
from acquisition.simulator import slates
from config.errors import InputError
from tests.camera.scanning import scanning

VIKY = Path(genicam.__file__).with_name("viky.cti")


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
    belt, sensed = noise(rng, 14, 8, 100), [3, 4, 5, 10, 11]
    with scanning(cti, trigger="level", sensor_bit=2, sensor_active=active) as next_scans:
        for i, frame in enumerate(belt):
            assert camera.send(frame, lines=on if i in sensed else off)
        first, second = next_scans(2)
    assert np.array_equal(first.pixels, np.concatenate(belt[1:8]))
    assert np.array_equal(second.pixels, np.concatenate(belt[8:14]))


def test_a_level_with_no_chunk_data_is_a_fault_and_not_an_idle_belt(cti, camera, rng):
    with scanning(cti, trigger="level") as next_scans, pytest.raises(SourceDown, match="chunk"):
        camera.send(noise(rng, 8, 100))
        next_scans(1)


def test_a_frame_lost_within_a_part_spoils_it(cti, camera, rng):
    with scanning(cti, trigger="level", margin_rows=8) as next_scans:
        for i, level in enumerate([0, 1, 1, 1, 0, 0, 1, 1, 0, 0]):
            camera.next_id += i == 2
            camera.send(noise(rng, 8, 100), lines=level)
        assert [scan.rows_lost for scan in next_scans(2)] == [True, False]


def test_incomplete_short_and_missing_frames_are_each_one_lost_part(cti, camera, rng):
    frame = noise(rng, 8, 100)
    with scanning(cti) as next_scans:
        camera.send_live(frame)
        camera.send_live(frame, incomplete=True)
        camera.send_live(frame)
        camera.send_live(frame[:5])
        camera.next_id += 2
        camera.send_live(frame)
        assert [scan.rows_lost for scan in next_scans(7)] == [False, True, False, True, True, True, False]
        counters = next_scans.health().counters
    assert [counters[name] for name in ("incomplete_buffers", "short_frames", "lost_frames")] == [1, 1, 2]


def test_frames_that_found_no_buffer_are_lost_parts(cti, camera, rng):
    frame = noise(rng, 8, 100)
    with scanning(cti) as next_scans:
        stored = [camera.send_live(frame) for _ in range(253)]
        assert stored.count(False) == 3
        assert not any(scan.rows_lost for scan in next_scans(250))
        camera.send_live(frame)
        assert [scan.rows_lost for scan in next_scans(4)] == [True, True, True, False]
        assert next_scans.health().counters["underruns"] == 3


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


def test_ids_that_wrap_are_counted_and_lose_nothing(cti, camera, rng):
    with scanning(cti) as next_scans:
        for camera.next_id in 65534, 65535, 1:
            camera.send(noise(rng, 8, 100))
        assert not any(scan.rows_lost for scan in next_scans(3))
        assert next_scans.health().counters["id_wraps"] == 1


def packed(values, name):
    """As the naming convention and GigE Vision lay them out, bit by bit."""
    bits = int(name[4:6])
    if name.endswith("Packed"):
        a, b, low = values[:, ::2], values[:, 1::2], bits - 8
        return np.dstack([a >> low, a % 2**low | b % 2**low << 4, b >> low]).astype(np.uint8)
    if name.endswith("p"):
        return np.packbits((values[..., None] >> np.arange(bits) & 1).reshape(len(values), -1), 1, "little")
    return values.astype("<u2")


@pytest.mark.parametrize("name", ["Mono10", "Mono12", "Mono16", "Mono10p", "Mono12p", "Mono10Packed", "Mono12Packed"])
def test_deep_and_packed_pixels_keep_every_bit(cti, camera, rng, name):
    bits = int(name[4:6])
    values = rng.integers(0, 2**bits, (8, 100))
    with scanning(cti, pixel_format=name) as next_scans:
        camera.send(packed(values, name), padding=3)
        assert np.array_equal(next_scans(1)[0].pixels, values >> bits - 8)
    unpacked = RowFormat.named(name, 100).unpack(memoryview(packed(values, name).tobytes()), 8, 0)
    assert np.array_equal(unpacked, values << 16 - bits)


@pytest.mark.parametrize("name", ["BayerRG8", "BayerGR8", "BayerGB8", "BayerBG8", "BayerRG12"])
@pytest.mark.parametrize("margin", [4, 5])
def test_a_bayer_mosaic_gives_its_colour_from_an_even_or_an_odd_row(cti, camera, name, margin):
    cell = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}[name[5:7]]
    mosaic = np.tile(np.reshape([{"R": 200, "G": 120, "B": 40}[colour] for colour in cell], (2, 2)), (4, 50))
    with scanning(cti, pixel_format=name, trigger="level", margin_rows=margin) as next_scans:
        for level in 0, 1, 1, 0, 0:
            camera.send(mosaic.astype(np.uint8) if name.endswith("8") else (mosaic << 4).astype("<u2"), lines=level)
        assert (next_scans(1)[0].pixels == (200, 120, 40)).all()


@pytest.mark.parametrize("offset", [3, -2, 1.5])
def test_the_colours_of_a_trilinear_sensor_are_brought_together(cti, camera, offset):
    rows = np.arange(40)[:, None, None] + np.array([offset, 0, -offset])
    with scanning(cti, height=40, pixel_format="RGB8", colour_offset_rows=offset) as next_scans:
        camera.send((40 + 4 * rows).repeat(100, 1).astype(np.uint8))
        pixels = next_scans(1)[0].pixels
    assert len(pixels) >= 34
    assert (pixels == pixels[..., 1:2]).all()


def test_a_part_of_fixed_length_spans_frames_and_a_lost_one_does_not_shift_the_next(cti, camera, rng):
    frames = noise(rng, 9, 8, 100)
    with scanning(cti, part_rows=24) as next_scans:
        for i, frame in enumerate(frames):
            camera.send(frame, incomplete=i == 3)
        first, second, third = next_scans(3)
    assert np.array_equal(first.pixels, np.concatenate(frames[:3]))
    assert second.rows_lost
    assert np.array_equal(third.pixels, np.concatenate(frames[6:]))


def test_an_active_part_ends_at_a_short_frame_or_a_pause(cti, camera, rng):
    rows = noise(rng, 37, 100)
    with scanning(cti, trigger="active") as next_scans:
        for start, stop in (0, 8), (8, 16), (16, 21), (21, 29), (29, 37):
            camera.send(rows[start:stop])
        first, second = next_scans(2)
    assert np.array_equal(first.pixels, rows[:21])
    assert np.array_equal(second.pixels, rows[21:])


@pytest.mark.parametrize("trigger", ["active", "level"])
def test_a_belt_that_stops_under_an_encoder_only_delays_its_part(cti, camera, rng, trigger):
    frames = noise(rng, 7, 8, 100)
    levels = [0, 0, 1, 1, 1, 0, 0] if trigger == "level" else [1] * 6 + [0]
    with scanning(cti, trigger=trigger) as next_scans:
        for i, (frame, level) in enumerate(zip(frames, levels, strict=True)):
            camera.send(frame, lines=level)
            assert i != 3 or next_scans(1, seconds=0.5) == []
        assert np.array_equal(next_scans(1)[0].pixels, np.concatenate(frames))


def belt_with_parts(rng, spans, rows):
    belt = rng.integers(15, 25, (rows, 100), np.uint8)
    for top, stop in spans:
        belt[top:stop, 20:80] += 130
    return belt


@pytest.mark.parametrize(
    "keys", [{"trigger": "rows"}, {"trigger": "level", "sensor_offset_rows": 64, "margin_rows": 60}]
)
def test_parts_ten_millimetres_apart_each_get_a_scan_of_their_own(cti, camera, rng, keys):
    spans = [(100, 203), (243, 340), (380, 485)]  # at 0.25 mm a row
    belt = belt_with_parts(rng, spans, 640)
    with scanning(cti, **keys) as next_scans:
        for top in range(0, 640, 8):
            bounce = top in (8, 200)
            camera.send(belt[top : top + 8], lines=any(a <= top + 8 + 64 < b for a, b in spans) != bounce)
        found = [(scan.pixels[:, 50] > 90).astype(int) for scan in next_scans(3)]
    assert [lit.sum() for lit in found] == [stop - top for top, stop in spans]
    assert all(np.abs(np.diff(lit)).sum() == 2 and not lit[0] for lit in found)


@pytest.mark.parametrize("level", [0, 1])
def test_a_sensor_that_is_stuck_either_way_is_a_named_fault_until_it_moves(cti, camera, rng, level):
    belt = belt_with_parts(rng, [(top, top + 48) for top in range(16, 400, 96)], 400)
    with scanning(cti, trigger="level", max_part_rows=100) as next_scans:
        for top in range(0, 400, 8):
            camera.send(belt[top : top + 8], lines=level)
        assert all(scan.pixels is None for scan in next_scans(99, seconds=0.3))
        assert list(next_scans.health().troubles) == ["sensor_stuck"]
        for _ in range(3):
            camera.send_live(belt[:8], lines=1 - level)
        next_scans(99, seconds=0.2)
        assert next_scans.health().troubles == {}
