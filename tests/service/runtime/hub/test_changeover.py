from pathlib import Path
from types import SimpleNamespace

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from config.recipe import Header
from config.rig import Rig
from service.ipc.messages import LoadRecipe, OpenSource
from service.plc.state import Selection
from service.runtime.hub.changeover import (
    LONGEST_PART_S,
    Changeover,
    Finished,
    ReadRecipe,
    RestartCamera,
    Step,
    StoreChoice,
    WarmWorker,
)
from service.runtime.prepared_recipe import PreparedRecipe
from service.verdict import RecipeRef

SETTINGS = SimpleNamespace(source="the line's camera")
RIG = Rig(mm_per_px=(0.3, 0.3))


def prepared(number, camera="usual", mm_per_px=0.3):
    keys = {"product": "tile", "method": "learned", "layout": "belt", "false_reject": 0.01}
    header, folder = Header(name="", mm_per_px=(mm_per_px,) * 2, **keys), Path(str(number))
    order = OpenSource(camera, header, folder)
    return PreparedRecipe(RecipeRef(number, "v"), LoadRecipe(folder, folder), order, SETTINGS, None)


RECIPES = {1: prepared(1), 2: prepared(2), 3: prepared(3, "longer exposure"), 4: prepared(4, mm_per_px=0.5)}
UNSUITED = 4


class Line(RuleBasedStateMachine):
    """Plays the disk, the workers and the camera. Each may answer, refuse, die or stay silent, in any order."""

    def __init__(self):
        super().__init__()
        self.changeover, self.now, self.belt_is_clear = Changeover(RECIPES[1]), 0.0, True
        self.changeover.camera_opened(RIG, "")
        self.workers, self.last_pid = [1, 2], 2
        self.camera = "usual"  # the settings that it is open with; None while it restarts
        self.wanted = self.on_disk = self.warmed_at = None
        self.asked, self.cold, self.stored, self.in_force = set(), set(), 1, 1

    def advance(self):
        for order in self.changeover.advance(self.now, self.workers, self.belt_is_clear):
            match order:
                case ReadRecipe() | StoreChoice():
                    assert self.on_disk is None
                    self.on_disk = order
                case WarmWorker(pid, recipe):
                    assert (pid in self.workers, recipe) == (True, self.wanted.load)
                    self.asked.add(pid)
                case RestartCamera():
                    if self.changeover.step is Step.OPENING_THE_CAMERA and not self.belt_is_clear:
                        assert self.now > self.warmed_at + LONGEST_PART_S
                    self.camera = None
                case Finished(outcome, cause):
                    assert self.wanted is not None  # once for each change
                    assert bool(cause) == (outcome is not Selection.DONE)
                    if not cause:
                        assert not self.cold & set(self.workers)
                        assert self.wanted.ref.number != UNSUITED
                        self.in_force = self.wanted.ref.number
                    self.wanted, self.asked = None, set()

    @precondition(lambda self: not self.wanted)
    @rule(number=st.sampled_from(list(RECIPES)))
    def select(self, number):
        self.wanted = RECIPES[number]
        self.changeover.begin(SETTINGS, number)
        self.advance()

    @precondition(lambda self: self.on_disk)
    @rule(works=st.sampled_from([True, True, True, False]))
    def disk_answers(self, works):
        order, self.on_disk = self.on_disk, None
        if not works:
            self.changeover.fail("the disk is full")
        elif isinstance(order, ReadRecipe):
            self.cold, self.warmed_at = set(self.workers), self.now
            self.changeover.recipe_read(RECIPES[order.number], self.workers)
        else:
            self.stored = order.number
            self.changeover.choice_stored()
        self.advance()

    @precondition(lambda self: self.asked)
    @rule(refusal=st.sampled_from(["", "", "", "it is damaged"]))
    def worker_answers(self, refusal):
        pid = self.asked.pop()
        if not refusal:
            self.cold.discard(pid)
        self.changeover.worker_answered(pid, refusal)
        self.advance()

    @rule(which=st.integers(0, 1))
    def worker_is_replaced(self, which):
        lost, self.last_pid = self.workers.pop(which), self.last_pid + 1
        self.workers.append(self.last_pid)
        self.asked.discard(lost)
        self.changeover.worker_answered(lost, "it was lost")
        self.advance()

    @precondition(lambda self: self.camera is None)
    @rule(opens=st.booleans())
    def camera_answers(self, opens):
        if opens:
            self.camera = self.changeover.camera_order.source
            self.changeover.camera_opened(RIG, "")
        else:
            self.changeover.camera_failed("it refuses a node")
        self.advance()

    @rule(seconds=st.sampled_from([0.01, 1, 6, 400]), belt_is_clear=st.booleans())
    def wait(self, seconds, belt_is_clear):
        self.now, self.belt_is_clear = self.now + seconds, belt_is_clear
        self.advance()

    @invariant()
    def the_recipe_in_force_is_the_last_that_took_every_step(self):
        assert self.changeover.in_force.ref.number == self.in_force == self.stored

    @invariant()
    def the_line_is_offline_while_the_camera_is_set_for_another_recipe(self):
        assert self.camera in (None, self.changeover.in_force.open.source) or self.changeover.resetting_camera

    @invariant()
    def one_worker_at_most_rests_and_none_between_changes(self):
        assert self.asked == {self.changeover.warming} - {None}
        assert (self.changeover.step is Step.IDLE) == (self.wanted is None)
        assert self.wanted or not self.changeover.resetting_camera

    def teardown(self):
        """A change ends by itself, if only the disk answers."""
        for _ in range(8):
            self.disk_answers(works=True) if self.on_disk else self.wait(400, belt_is_clear=False)
        assert self.wanted is None


TestLine = Line.TestCase


def test_a_recipe_with_its_own_camera_settings_takes_each_step_in_turn():
    changeover, recipe = Changeover(RECIPES[1]), RECIPES[3]
    changeover.begin(SETTINGS, 3)
    assert changeover.advance(0, [7], True) == [ReadRecipe(SETTINGS, 3)]
    changeover.recipe_read(recipe, [7])
    assert changeover.advance(0, [7], True) == [WarmWorker(7, recipe.load)]
    changeover.worker_answered(7)
    assert changeover.advance(0, [7], belt_is_clear=False) == []
    assert changeover.advance(1, [7], belt_is_clear=True) == [RestartCamera()]
    changeover.camera_opened(RIG, "")
    assert (changeover.advance(2, [7], True), changeover.in_force) == ([StoreChoice(SETTINGS, 3)], RECIPES[1])
    changeover.choice_stored()
    assert (changeover.advance(2, [7], True), changeover.in_force) == ([Finished(Selection.DONE)], recipe)
