from service.ipc import messages as say
from service.plc.state import Fault
from service.verdict import CheckResult, Judgement, Reason


def test_the_recorder_gets_one_scan_at_a_time_and_keeps_every_reject_and_some_passes_whole(bench):
    line = bench(records={"one_pass_in": 2})
    for part, score in enumerate([0.5, 0.5, 2, 0.5], 1):
        line.part_comes()
        line.answer(part, Judgement({"shade": CheckResult(score)}))
    assert len(line.orders(say.KeepImages)) == 1
    for _ in range(3):
        line.hear(line.recorder, say.ImagesDone())
    assert [order.whole for _, order in line.orders(say.KeepImages)] == [True, False, True, True]


def test_a_scan_that_was_lost_with_the_recorder_is_offered_only_once_more(bench):
    line = bench()
    line.part_comes()
    line.answer(1)
    for _ in range(2):
        line.archive.lose()
        line.hear(line.recorder, say.Ready())
    assert ([order.part for _, order in line.orders(say.KeepImages)], line.archive.has_images) == ([1, 1], False)


def test_no_part_passes_once_the_journal_is_full(bench):
    line = bench(records={"journal_parts": 10})
    for part in range(1, 13):
        line.part_comes()
        line.answer(part)
    assert (line.codes[0], line.codes[-1], line.line.fault) == (0, Reason.NOT_READY, Fault.JOURNAL_FULL)


def test_the_recorders_trouble_is_an_alarm_for_as_long_as_it_lasts(bench):
    line = bench()
    line.hear(line.recorder, say.Alive("the disk is nearly full"))
    assert line.alarms.standing["records_at_risk"]["cause"] == "the disk is nearly full"
    line.hear(line.recorder, say.Alive())
    assert line.alarms.standing == {}
