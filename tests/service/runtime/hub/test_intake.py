from service.ipc import messages as say
from service.verdict import Reason


def test_a_part_has_the_lot_of_the_instant_at_which_it_came(bench):
    line = bench()
    line.hub.intake.lot.set("A", by="plc")
    line.hear(line.camera, say.Announced(line.now))
    line.hub.intake.lot.set("B", by="plc")
    line.hear(line.camera, say.Scanned(line.now, (1, 12)), bytes(12))
    line.answer(1)
    assert line.verdicts[0].lot == "A"


def test_no_worker_gets_a_part_while_the_line_is_offline_or_teaching_and_teaching_lapses(bench):
    line = bench()
    line.hub.intake.set_offline(True)
    line.part_comes()
    line.hub.intake.set_offline(False)
    line.hub.intake.teach_until(line.now + 0.1)
    line.part_comes()
    assert (line.codes, line.orders(say.Inspect)) == ([Reason.NOT_READY, Reason.TEACHING], [])
    line.wait(0.2)
    line.part_comes()
    assert len(line.orders(say.Inspect)) == 1


def test_with_tracking_a_pass_needs_a_number_and_waits_for_its_window_to_close(bench):
    line = bench(plc={"modbus": {}, "number_window_ms": [0, 100]})
    line.hub.intake.offer_number(77, line.now)
    line.part_comes()
    line.answer(1)
    assert line.verdicts == []
    line.wait(0.12)
    line.part_comes()
    assert (line.codes, [verdict.plc_number for verdict in line.verdicts]) == ([0, Reason.NO_MATCH], [77, 0])


def test_a_scan_for_which_the_queue_has_no_room_is_an_overload(bench):
    line = bench(queue_mb=1)
    for _ in range(4):
        line.part_comes(size=700_000)
    for part in 1, 2, 3:
        line.answer(part)
    assert line.codes == [0, 0, 0, Reason.OVERLOAD]
