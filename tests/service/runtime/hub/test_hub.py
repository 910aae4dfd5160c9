from service.ipc import messages as say
from service.plc.state import Fault, Selection, State
from service.verdict import Reason
from tests.waiting import wait_until


def test_verdicts_leave_in_belt_order_whichever_worker_is_first(bench):
    line = bench()
    line.part_comes()
    line.part_comes()
    line.answer(2)
    assert line.verdicts == []
    line.answer(1)
    assert ([verdict.part for verdict in line.verdicts], line.codes, line.line.state) == ([1, 2], [0, 0], State.READY)


def test_a_worker_that_hangs_gives_a_late_reject_in_time_and_is_ended(bench):
    line = bench()
    line.part_comes()
    ((worker, _),) = line.orders(say.Inspect)
    line.wait(0.99)
    assert (line.codes, worker in line.children.roles) == ([Reason.LATE], True)
    line.wait(2.1)
    assert worker not in line.children.roles


def test_a_lost_worker_costs_only_the_part_that_it_held(bench):
    line = bench()
    line.part_comes()
    line.part_comes()
    line.children.end(line.orders(say.Inspect)[0][0], "it was killed", line.now)
    line.answer(2)
    assert line.codes == [Reason.INSPECTION_FAILED, 0]


def test_a_silent_camera_is_a_fault_and_the_part_under_it_a_reject(bench):
    line = bench()
    line.hear(line.camera, say.Announced(line.now))
    line.now += 0.6
    line.hub.turn()
    assert (line.codes, line.line.state, line.line.fault) == ([Reason.ROWS_LOST], State.ERROR, Fault.NO_ROWS)


def test_a_stop_waits_for_the_part_that_is_being_inspected(bench):
    line = bench()
    line.part_comes()
    line.hub.stop()
    assert line.hub.turn()
    line.answer(1)
    assert not line.hear(line.recorder, say.ImagesDone())
    assert line.codes == [0]


def test_a_part_keeps_its_recipe_through_a_change_and_a_warming_worker_gets_no_job(bench):
    line, ends = bench(), []
    line.hub.change(line.settings, 2, "plc", ends.append)
    line.hub.change(line.settings, 1, "plc", ends.append)
    ((resting, _),) = wait_until(lambda: line.hub.turn() and line.orders(say.LoadRecipe))
    line.part_comes()
    assert line.orders(say.Inspect)[0][0] != resting
    line.answer(1)
    line.hear(line.camera, say.Announced(line.now))
    for turn in range(2):
        line.hear(line.orders(say.LoadRecipe)[turn][0], say.Loaded())
    wait_until(lambda: line.hub.turn() and len(ends) == 2)
    line.hear(line.camera, say.Scanned(line.now, (1, 12)), bytes(12))
    line.part_comes()
    line.answer(2)
    line.answer(3)
    assert [end.outcome for end in ends] == [Selection.BUSY, Selection.DONE]
    assert [verdict.recipe.number for verdict in line.verdicts] == [1, 1, 2]
