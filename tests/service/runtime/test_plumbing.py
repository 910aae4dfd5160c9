import math
import os

import pytest
import structlog

from config.errors import InputError
from service.ipc import messages
from service.plc import record
from service.plc.state import LineState, State
from service.runtime.hub.dispatch import Dispatcher, Job
from service.runtime.log import Repeats
from service.runtime.state_dir import PartIds
from service.verdict import CheckResult, Defect, Judgement, RecipeRef, Verdict


def job(part, due_at=1.0, size=10):
    return Job(messages.Inspect(part, None, (size,)), bytes(size), due_at)


def test_records_are_as_the_manual_shows_them():
    verdict = Verdict(42, RecipeRef(1, "v"), 151.2165, Judgement({"shade": CheckResult(2)}))
    assert record.result(verdict, 151.2345).encode() == b"R,0000000042,F,02,0,00,0,0001,00000,0018,51234\r\n"
    line = LineState(1, State.READY, last_part=42)
    assert record.heartbeat(line, 51.4005).encode() == b"H,0000000042,R,00,0,00,0,0001,00000,0000,51400\r\n"
    assert len(record.result(verdict, 9e6).encode()) == 48


def test_messages_carry_defects_infinity_and_odd_file_names():
    result = CheckResult(math.inf, {"grey": 1.5}, (Defect("spot", (1, 2, 3, 4), 2.0, 4.0),))
    message = messages.Inspected(7, Judgement({"texture": result}, detail=os.fsdecode(b"caf\xe9.png")))
    assert messages.decode(messages.encode(message)) == message


def test_a_worker_holds_one_job_and_the_queue_is_bounded_in_bytes():
    dispatcher = Dispatcher(queue_bytes=25)
    dispatcher.add_worker(100)
    assert dispatcher.submit(job(1, size=99))  # too large to wait, but it need not
    assert [(worker, j.order.part) for worker, j in dispatcher.assign(0)] == [(100, 1)]
    assert [dispatcher.submit(job(part)) for part in (2, 3, 4)] == [True, True, False]
    assert dispatcher.assign(0) == []
    dispatcher.finish(100, 0.1)
    assert dispatcher.assign(0.1)[0][1].order.part == 2
    assert dispatcher.remove_worker(100).order.part == 2
    assert [j.order.part for j in dispatcher.shed(0.1)] == [3]


def test_jobs_that_cannot_be_done_in_time_are_shed():
    dispatcher = Dispatcher(queue_bytes=100)
    dispatcher.add_worker(100)
    for part, due_at in (1, 1.0), (2, 1.0), (3, 2.0):
        dispatcher.submit(job(part, due_at))
    dispatcher.assign(0)
    assert dispatcher.shed(0.5) == []
    assert [j.order.part for j in dispatcher.shed(0.98)] == [2]
    assert (dispatcher.overdue(0.9), dispatcher.overdue(1.1)) == ([], [100])


def test_ids_never_repeat_after_a_crash_and_run_on_after_a_clean_stop(tmp_path, monkeypatch):
    monkeypatch.setattr("service.runtime.state_dir.ID_BLOCK", block := 100)
    ids = PartIds(tmp_path)
    for last in range(1, 3 * block):
        assert ids.take() == last
        ids.store()  # waits for any reservation that is being written
        assert int((tmp_path / "next-part-id").read_text()) > last + block // 4
    after_crash = PartIds(tmp_path)
    assert (first := after_crash.take()) > last
    after_crash.close()
    assert PartIds(tmp_path).take() == first + 1


def test_a_damaged_id_file_is_not_taken_for_zero(tmp_path):
    (tmp_path / "next-part-id").write_text("")
    with pytest.raises(InputError, match="damaged"):
        PartIds(tmp_path)


def test_a_repeating_fault_logs_once_and_then_counts(monkeypatch):
    repeats, counts = Repeats(), []
    for now in range(100, 230, 10):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        try:
            counts.append(repeats(None, "error", {"event": "rows_lost", "repeats": True})["count"])
        except structlog.DropEvent:
            continue
    assert counts == [1, 6, 6]
