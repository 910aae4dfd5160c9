from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.assembler import Arrival, Assembler, Scan
from acquisition.rows import Framing, Rows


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


def test_scans_are_the_sensed_rows_and_their_margins_and_close_parts_share_their_gap():
    sensor = [0] * 5 + [1] * 4 + [0] * 2 + [1] * 3 + [0] * 12
    found = scans(Assembler(Framing(before=2, after=3, offset=4)), blocks(sensor, [7]))
    assert list(map(rows_of, found)) == [list(range(7, 14)), list(range(14, 21))]


def test_bounces_are_passed_over_and_a_part_too_short_or_too_long_is_not_whole():
    sensor = [0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 0, 0, *[1] * 12, 0, 0, 0]
    found = scans(Assembler(Framing(debounce=2, shortest=3, longest=10)), blocks(sensor, []))
    assert list(map(rows_of, found)) == [list(range(5, 11)), None, None, None]


@given(
    runs=st.lists(st.tuples(st.integers(1, 12), st.integers(1, 25)), max_size=6),
    borders=st.sets(st.integers(1, 200), max_size=80),
    framing=st.builds(Framing, *[st.integers(0, 8)] * 3, st.integers(0, 4), st.integers(0, 5), st.integers(10, 30)),
)
@settings(max_examples=400)
def test_scans_do_not_depend_on_where_the_borders_of_blocks_fall(runs, borders, framing):
    sensor = [level for off, on in runs for level in [0] * off + [1] * on] + [0] * 25
    whole, cut, single = (scans(Assembler(framing), blocks(sensor, at)) for at in ([], borders, range(len(sensor))))
    assert list(map(rows_of, whole)) == list(map(rows_of, cut)) == list(map(rows_of, single))
    if framing.debounce <= 1:
        assert len(whole) == sum(-(-on // framing.longest) for _, on in runs)


def test_a_part_is_announced_at_its_first_row_and_scanned_at_its_last():
    assembler, (first, second, third) = Assembler(Framing()), blocks([0, 1, 1, 1, 0, 0], [2, 4])
    assert assembler.feed(first) == [Arrival()]
    assert assembler.feed(second) == []
    assert list(map(rows_of, assembler.feed(third))) == [[1, 2, 3]]


def test_triggered_frames_with_no_gap_between_are_separate_parts():
    frame = Rows(np.zeros((4, 1)), np.ones(4, bool), 0, ends_part=True)
    assert [len(scan.pixels) for scan in scans(Assembler(Framing()), [frame] * 3)] == [4, 4, 4]


def test_lost_rows_spoil_the_parts_that_needed_them_and_no_other():
    sensor = [0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0]
    a, b, c, d, e = blocks(sensor, [4, 5, 9, 10])
    found = scans(Assembler(Framing(2, 2)), [a, replace(b, lost="lost"), c, replace(d, lost="lost"), e])
    assert [(rows_of(scan), scan.rows_lost) for scan in found] == [(None, True)] * 2 + [([16, 17, 18, 19, 20], False)]


def test_a_part_that_was_under_the_camera_at_the_start_is_not_whole():
    (scan,) = scans(Assembler(Framing(1, 1)), blocks([1, 1, 0, 0], []))
    assert scan.pixels is None
    assert not scan.rows_lost


def test_an_idle_belt_and_a_stuck_sensor_hold_no_more_than_a_part_of_rows():
    for level in 0, 1:
        assembler = Assembler(Framing(4, 4, longest=50))
        found = scans(assembler, blocks([level] * 5000, range(0, 5000, 10)))
        assert len(assembler._kept) <= 7
        assert len(found) == level * 99
        assert all(scan.pixels is None for scan in found)
