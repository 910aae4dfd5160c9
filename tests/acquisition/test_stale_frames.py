"""Frames that do not show the belt as it is now: those that waited in the driver, and those sent before."""

import time

import numpy as np
import pytest

from acquisition.camera.frame_times import FrameTimes
from tests.camera.scanning import scanning

WIDTH, HEIGHT = 256, 64


def noise(rng):
    return rng.normal(120, 2, (HEIGHT, WIDTH)).astype(np.uint8)


def sent_while_no_one_reads(camera, rng):
    """Four frames, 100 ms apart, and between which times each was sent."""
    spans = []
    for _ in range(4):
        time.sleep(0.1)
        began = time.monotonic()
        camera.send(noise(rng))
        spans.append((began, time.monotonic()))
    return spans


def until_one_is_on_time(camera, next_scans, rng):
    """The reader of a test is idle between its calls, so a frame may wait there too."""
    for _ in range(100):
        next_scans(1, seconds=0.01)
        camera.send(noise(rng))
        if next_scans(1)[0].on_time:
            return True
    return False


def test_frames_that_waited_keep_their_own_times(cti, camera, rng):
    with scanning(cti, WIDTH, HEIGHT) as next_scans:
        assert until_one_is_on_time(camera, next_scans, rng)
        spans, scans = sent_while_no_one_reads(camera, rng), next_scans(4)
    assert all(began - 0.045 < scan.last_row_at < ended for scan, (began, ended) in zip(scans, spans, strict=True))
    assert all(scan.on_time for scan in scans)


def test_without_timestamps_only_the_frames_that_waited_are_unsure(cti, camera, rng):
    camera.switched_on_ns = None
    with scanning(cti, WIDTH, HEIGHT) as next_scans:
        sent_while_no_one_reads(camera, rng)
        assert [scan.on_time for scan in next_scans(4)] == [False] * 4
        assert until_one_is_on_time(camera, next_scans, rng)


@pytest.mark.parametrize("stamp_s", [7.0, 0.5, 900.0])
def test_a_camera_clock_that_stands_still_or_is_set_dates_no_frame_that_waited(stamp_s):
    times = FrameTimes()
    assert times.arrival(100.0, 100.002, 7.0) == (pytest.approx(100.0), True)
    assert times.arrival(100.002, 100.4, stamp_s) == (pytest.approx(100.002), False)


def test_a_frame_that_was_sent_before_is_a_lost_part_and_three_are_a_fault_until_a_new_one_comes(cti, camera, rng):
    frames = [noise(rng) for _ in range(3)]
    with scanning(cti, WIDTH, HEIGHT) as next_scans:
        for number in 0, 1, 1, 0, 1:
            camera.send(frames[number])
        assert [scan.rows_lost for scan in next_scans(5)] == [False, False, True, True, True]
        assert list(next_scans.health().troubles) == ["camera_frozen"]
        camera.send(frames[2])
        assert not next_scans(1)[0].rows_lost
        assert (next_scans.health().troubles, next_scans.health().counters["repeated_frames"]) == ({}, 3)


@pytest.mark.parametrize("stale", ["one row held", "left from the frame before"])
def test_some_frozen_rows_spoil_their_part(cti, camera, rng, stale):
    first, second = noise(rng), noise(rng)
    second[20:52] = second[19] if stale == "one row held" else first[20:52]
    with scanning(cti, WIDTH, HEIGHT) as next_scans:
        camera.send(first)
        camera.send(second)
        assert [scan.rows_lost for scan in next_scans(2)] == [False, True]


@pytest.mark.parametrize(
    "row", [np.full(WIDTH, 255), np.zeros(WIDTH), np.repeat([0, 255, 0, 0], WIDTH // 4)], ids=["white", "black", "both"]
)
def test_clipped_black_and_padded_rows_may_repeat(cti, camera, rng, row):
    with scanning(cti, WIDTH, HEIGHT) as next_scans:
        for _ in range(4):
            frame = noise(rng)
            frame[16:] = row
            camera.send(frame, padding=16)
        assert all(scan.pixels is not None for scan in next_scans(4))
