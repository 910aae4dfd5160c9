import contextlib
import threading

import numpy as np
import pytest

from acquisition.assembler import Assembler, Scan
from acquisition.player import Player
from acquisition.rows import Framing
from acquisition.simulator.line import SimulatedLine
from config.errors import InputError
from config.line import SimulatorSource


def played(image, count, first=0, parts_per_minute=1200):
    assembler, scans = Assembler(Framing()), []
    with contextlib.closing(Player(image, parts_per_minute)) as player:
        player.start(first)
        while len(scans) < count:
            if block := player.read():
                scans += [event for event in assembler.feed(block) if isinstance(event, Scan)]
    return scans


def picture(number):
    return np.arange(number + 1, dtype=np.uint8)[:, None].repeat(3, 1)


def test_images_are_played_whole_by_the_clock_from_the_part_asked_for():
    scans = played(picture, 12, first=0)
    assert all(np.array_equal(scan.pixels, picture(i)) for i, scan in enumerate(scans))
    assert np.diff([scan.last_row_at for scan in scans]) == pytest.approx(0.05)
    assert len(played(picture, 1, first=40)[0].pixels) == 41


def test_the_belt_does_not_wait_for_an_image_that_is_broken_or_slow():
    released = threading.Event()

    def image(number):
        if number == 1:
            raise InputError("1.png: is cut off")
        if number == 3:
            released.wait()
        return picture(number)

    scans = played(image, 4)
    released.set()
    assert [scan.rows_lost for scan in scans] == [False, True, False, True]
    assert np.diff([scan.last_row_at for scan in scans]) == pytest.approx(0.05)


@pytest.mark.parametrize("product", ["tile", "slate"])
def test_the_simulated_line_depends_on_its_seed_alone(product):
    one, again, other = (SimulatedLine(SimulatorSource(kind="simulator", product=product, seed=s)) for s in (1, 1, 2))
    assert np.array_equal(one.scan(5), again.scan(5))
    assert not np.array_equal(one.scan(5), other.scan(5))
    assert {one.fault(number) for number in range(600)} == {None, *one.faults}
