from unittest.mock import Mock, call

import pytest

from config.plc import Modbus
from service.plc.handshake import LATEST, QUEUE_DEPTH, QUEUED, Command, Handshake
from service.plc.modbus import ModbusAdapter
from service.plc.state import LineState, Selection
from service.plc.tracking import Match, Tracker
from service.verdict import CheckResult, Judgement, RecipeRef, Verdict


def passed(part, at=0.0):
    return Verdict(part, RecipeRef(3, "v"), at, Judgement({"shade": CheckResult(0.5, sorted_as=7)}), plc_number=900)


@pytest.fixture
def controls():
    return Mock()


@pytest.fixture
def plc(controls):
    return Handshake(LineState(3), controls)


def test_zeros_mean_not_ready_and_not_passed(plc):
    registers = plc.read(0)
    assert not registers[0] & 1
    assert not any(registers[QUEUED:])


def test_a_result_is_read_whole_with_its_age_and_an_expired_pass_is_a_reject(plc):
    plc.publish(passed(70_000), 0)
    for block in QUEUED, LATEST:
        assert plc.read(0.25)[block : block + 11] == [4465, 1, 4464, 1, 0, 1, 7, 0, 3, 900, 250]
        assert plc.read(2.5)[block : block + 11] == [4465, 1, 4464, 0, 50, 0, 0, 0, 3, 900, 2500]


def test_results_wait_for_their_own_acknowledgement_and_an_overrun_is_flagged_until_cleared(plc):
    for part in range(1, QUEUE_DEPTH + 2):
        plc.publish(passed(part), 0)
    assert plc.read(0)[0] & 64
    for acknowledged, head in (1, 2), (3, 2), (2, 3), (2, 3), (3, 4):
        plc.write(Command.ACKNOWLEDGE, [acknowledged], 0)
        assert (plc.read(0)[QUEUED], plc.read(0)[LATEST]) == (head, QUEUE_DEPTH + 1)
    plc.write(Command.CLEAR_OVERRUN, [1], 0)
    assert not plc.read(0)[0] & 64


def test_a_block_that_is_written_in_every_cycle_acts_once(plc, controls):
    for _ in range(3):
        plc.write(Command.ACKNOWLEDGE, [0, 17, 2, 9, 1, 1], 5.0)
    assert controls.method_calls[:3] == [call.set_offline(True), call.offer_number(17, 5.0), call.trigger()]
    ((number, done),) = [each.args for each in controls.request_recipe.call_args_list]
    assert (number, plc.read(0)[12:14]) == (2, [0, 0])
    done(Selection.BROKEN)
    assert plc.read(0)[12:14] == [9, 2]


def test_a_number_binds_once_and_a_part_or_a_number_alone_shifts_no_other():
    tracker = Tracker((0.1, 0.3))
    for number in 1, 2, 4, 5, 6:
        tracker.offer(number, number)
    tracker.offer(7, 6.1)
    assert tracker.arrive(11, 1.2) == Match(1)
    assert tracker.arrive(12, 3.2) == Match(0)  # the camera missed 2, and the PLC this one
    assert tracker.arrive(13, 4.15) == Match(4)
    assert tracker.arrive(14, 4.25) == Match(0, (13,))
    assert tracker.arrive(15, 5.2) == Match(5)
    assert tracker.arrive(16, 6.25) == Match(0)


@pytest.mark.parametrize(("numbers_late", "parts_late"), [(0.05, 0), (0, 0.05)])
def test_a_stall_as_long_as_parts_are_apart_gives_no_part_its_neighbours_number(numbers_late, parts_late):
    tracker, held_up = Tracker((0.07, 0.115)), (4, 5)
    for number in range(1, 12):
        tracker.offer(number, number * 0.05 + numbers_late * (number in held_up))
    found = [tracker.arrive(part, part * 0.05 + 0.1 + parts_late * (part in held_up)).number for part in range(1, 12)]
    assert all(number in (0, part) for part, number in enumerate(found, 1))
    assert found[:3] + found[-3:] == [1, 2, 3, 9, 10, 11]


def test_off_loopback_only_listed_addresses_may_write(plc):
    adapter = ModbusAdapter(Modbus(writers=["192.0.2.7", "198.51.100.0/24"]), plc)
    hosts = "127.0.0.1", "::1", "192.0.2.7", "::ffff:192.0.2.7", "198.51.100.9", "192.0.2.8"
    assert list(map(adapter.may_write, hosts)) == [True] * 5 + [False]


def test_a_lot_is_set_when_its_number_changes_to_one_that_is_not_zero(plc, controls):
    for words in [1, 2], [1, 2], [0, 0], [0, 7]:
        plc.write(Command.LOT_HIGH, words, 0)
    assert controls.set_lot.call_args_list == [call("65538"), call("7")]
