"""Real children, which wait for a hub that never answers. The clock is the test's."""

import os
import signal

import psutil
import pytest

from service.runtime.supervisor import RECORDER, Supervisor
from tests.waiting import wait_until


@pytest.fixture
def supervisor(tmp_path):
    supervisor = Supervisor([RECORDER], f"ipc://{tmp_path}/nobody")
    supervisor.tend(0, replace=True)
    yield supervisor
    supervisor.stop()


def child_of(supervisor):
    return next((each.pid for each in psutil.Process().children() if supervisor.role_of(each.pid)), None)


def test_a_child_that_dies_again_and_again_is_replaced_ever_more_slowly(supervisor):
    now, waits = 0, []
    for _ in range(3):
        os.kill(pid := child_of(supervisor), signal.SIGKILL)
        (loss,) = wait_until(lambda now=now: supervisor.tend(now, replace=False))
        assert (loss.pid, loss.cause, loss.retired) == (pid, "it was killed: Killed", False)
        died_at = now
        while not child_of(supervisor):
            supervisor.tend(now := now + 0.01, replace=True)
        waits.append(now - died_at)
    assert waits == pytest.approx([0.1, 0.3, 0.7], abs=0.02)


def test_a_child_that_was_retired_is_replaced_at_once(supervisor):
    first = child_of(supervisor)
    supervisor.retire(RECORDER)
    assert wait_until(lambda: supervisor.tend(0, replace=False))[0].retired
    supervisor.tend(0, replace=True)
    assert child_of(supervisor) not in (None, first)


def test_a_child_that_never_gets_ready_is_given_up(supervisor):
    assert supervisor.tend(RECORDER.start_s - 1, replace=False) == []
    assert "not ready" in supervisor.tend(RECORDER.start_s + 1, replace=False)[0].cause


def test_a_child_that_falls_silent_is_given_up(supervisor):
    supervisor.note_word(child_of(supervisor), 1, ready=True)
    assert supervisor.tend(RECORDER.silence_s, replace=False) == []
    assert "silent" in supervisor.tend(RECORDER.silence_s + 2, replace=False)[0].cause


def test_a_stop_leaves_no_child(supervisor):
    pid = child_of(supervisor)
    supervisor.stop()
    assert not psutil.pid_exists(pid)
