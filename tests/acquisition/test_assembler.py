from itertools import groupby, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from acquisition.assembler import Arrival, Assembler, Scan
from acquisition.rows import Gap, Rows


def blocks(sensor, borders):
    """Each row's pixels are its own number."""
    sensor, numbers = np.array(sensor, bool), np.arange(len(sensor))[:, None]
    edges = sorted({0, len(sensor), *(border for border in borders if border < len(sensor))})
    return [Rows(numbers[a:b], sensor[a:b], last_row_at=b) for a, b in pairwise(edges)]


def scans(assembler, fed):
    events = [event for block in fed for event in assembler.feed(block)]
    assert (np.cumsum([1 if isinstance(event, Arrival) else -1 for event in events]) >= 0).all()
    return [event for event in events if isinstance(event, Scan)]


def rows_of(scan):
    return None if scan.pixels is None else scan.pixels[:, 0].tolist()


@given(
    runs=st.lists(st.tuples(st.integers(1, 12), st.integers(1, 25)), max_size=6),
    borders=st.sets(st.integers(1, 200), max_size=60),
    margin=st.integers(0, 8),
)
def test_scans_are_the_sensed_rows_and_their_margins_wherever_the_borders_fall(runs, borders, margin):
    sensor = [level for off, on in runs for level in [0] * off + [1] * on] + [0] * 9
    expected = []
    for level, run in groupby(range(len(sensor)), sensor.__getitem__):
        run = list(run)
        if level and len(run) <= 20:
            expected.append(list(range(max(run[0] - margin, 0), run[-1] + 1 + margin)))
        elif level:
            expected += [None, None]
    assert list(map(rows_of, scans(Assembler(margin, 20), blocks(sensor, borders)))) == expected


def test_a_part_is_announced_at_its_first_row_and_scanned_at_its_last():
    assembler, (first, second, third) = Assembler(), blocks([0, 1, 1, 1, 0, 0], [2, 4])
    assert assembler.feed(first) == [Arrival()]
    assert assembler.feed(second) == []
    assert list(map(rows_of, assembler.feed(third))) == [[1, 2, 3]]


def test_triggered_frames_with_no_gap_between_are_separate_parts():
    frame = Rows(np.zeros((4, 1)), np.ones(4, bool), 0, ends_part=True)
    assert [len(scan.pixels) for scan in scans(Assembler(), [frame] * 3)] == [4, 4, 4]


def test_lost_rows_spoil_the_parts_that_needed_them_and_no_other():
    sensor = [0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0]
    a, b, c = blocks(sensor, [4, 8])
    found = scans(Assembler(2), [a, Gap(0, "lost"), b, Gap(0, "lost"), c])
    assert [(rows_of(scan), scan.rows_lost) for scan in found] == [(None, True)] * 2 + [([14, 15, 16, 17, 18], False)]


def test_each_lost_frame_is_a_part():
    assert [scan.rows_lost for scan in scans(Assembler(), [Gap(0, "lost", parts=2)])] == [True, True]


def test_a_part_that_was_under_the_camera_at_the_start_is_not_whole():
    (scan,) = scans(Assembler(1), blocks([1, 1, 0, 0], []))
    assert scan.pixels is None
    assert not scan.rows_lost


def test_an_idle_belt_and_a_stuck_sensor_hold_no_more_than_a_part_of_rows():
    for level in 0, 1:
        assembler = Assembler(4, 50)
        found = scans(assembler, blocks([level] * 5000, range(0, 5000, 10)))
        assert len(assembler._kept) <= 7
        assert len(found) == level * 99
        assert all(scan.pixels is None for scan in found)
