import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from service.runtime.hub.ledger import Ledger
from service.verdict import CheckResult, Judgement, Reason, RecipeRef

RECIPE = RecipeRef(1, "v")
PASS, REJECT = Judgement({"shade": CheckResult(0.5)}), Judgement({"shade": CheckResult(2)})


class Belt(RuleBasedStateMachine):
    """Drives the ledger as the hub does: it is asked for verdicts after every event, and at `next_due_at`."""

    def __init__(self):
        super().__init__()
        self.ledger, self.now, self.opened = Ledger(1.0), 0.0, 0
        self.closed_at, self.judged, self.left = {}, {}, []

    def release(self):
        for verdict in self.ledger.due(self.now):
            assert self.now <= self.closed_at[verdict.part] + 1
            assert verdict.judgement is self.judged.get(verdict.part) or verdict.judgement.reasons == [Reason.LATE]
            self.left.append(verdict.part)

    @rule()
    def announce(self):
        self.opened += 1
        self.ledger.open(self.opened, RECIPE)

    @precondition(lambda self: self.ledger.open_parts())
    @rule()
    def scan(self):
        part = self.ledger.open_parts()[0]
        self.closed_at[part] = self.now
        self.ledger.close(part, self.now)

    @precondition(lambda self: self.closed_at)
    @rule(data=st.data(), judgement=st.sampled_from([PASS, REJECT]))
    def judge(self, data, judgement):
        part = data.draw(st.sampled_from(sorted(self.closed_at)))
        self.judged.setdefault(part, judgement)
        self.ledger.settle(part, judgement)
        self.release()

    @rule(seconds=st.floats(0, 1.5))
    def wait(self, seconds):
        end = self.now + seconds
        while self.now < end:
            self.now = min(end, self.ledger.next_due_at() + 1e-9)
            self.release()

    @invariant()
    def each_leaves_once_in_order_and_none_is_forgotten(self):
        assert self.left == list(range(1, len(self.left) + 1))
        assert len(self.left) + len(self.ledger) == self.opened
        assert all(part in self.left for part, at in self.closed_at.items() if self.now > at + 1)


TestBelt = Belt.TestCase


def test_a_pass_that_was_held_past_its_deadline_leaves_as_late():
    ledger = Ledger(1.0)
    ledger.open(1, RECIPE)
    ledger.close(1, 0)
    ledger.settle(1, PASS)
    assert [verdict.judgement.reasons for verdict in ledger.due(1.01)] == [[Reason.LATE]]


@pytest.mark.parametrize("scores", [[], [float("nan")], [0.5, float("inf")], [float("-inf")], [0.2, 1.0001]])
def test_a_pass_needs_finite_scores_within_the_limit(scores):
    assert not Judgement(dict(zip(["shade", "texture"], map(CheckResult, scores), strict=False))).passed


def test_the_highest_score_gives_the_reason():
    judgement = Judgement({"geometry": CheckResult(1.5), "shade": CheckResult(1.0), "texture": CheckResult(3)})
    assert judgement.reasons == [Reason.TEXTURE, Reason.GEOMETRY]
