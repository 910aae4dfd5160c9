"""A change of product or of settings, as a state machine. No sockets and no clock: events and times are passed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from config.line import Line
from config.rig import Rig
from service.ipc.messages import LoadRecipe
from service.plc.state import Selection
from service.runtime.prepared_recipe import PreparedRecipe
from service.runtime.supervisor import ACQUISITION, WORKER

LONGEST_PART_S = 5  # under the camera. No gap comes if the belt stands, and the part is then rejected


class Step(Enum):
    """The steps of a change, in their order. Those of the camera come only if its settings differ."""

    IDLE = auto()
    READING = auto()
    WARMING = auto()
    WAITING_FOR_A_GAP = auto()
    OPENING_THE_CAMERA = auto()
    STORING = auto()


_OUTCOME_OF_A_FAILURE = {
    Step.READING: Selection.BROKEN,
    Step.WARMING: Selection.BROKEN,
    Step.OPENING_THE_CAMERA: Selection.UNSUITED,
    Step.STORING: Selection.NOT_STORED,
}


@dataclass(frozen=True, slots=True)
class ReadRecipe:
    """An order to read and copy a recipe. It is answered by `recipe_read` or `fail`."""

    settings: Line
    number: int


@dataclass(frozen=True, slots=True)
class WarmWorker:
    """An order to have one worker load a recipe. It is answered by `worker_answered`."""

    pid: int
    recipe: LoadRecipe


@dataclass(frozen=True, slots=True)
class RestartCamera:
    """An order to replace the acquisition process. The new one is given `camera_order`."""


@dataclass(frozen=True, slots=True)
class StoreChoice:
    """An order to note the recipe's number for the next start. It is answered by `choice_stored` or `fail`."""

    settings: Line
    number: int


@dataclass(frozen=True, slots=True)
class Finished:
    """The end of a change. Unless its outcome is DONE, what was in force before stays so."""

    outcome: Selection
    cause: str = ""


Order = ReadRecipe | WarmWorker | RestartCamera | StoreChoice | Finished


class Changeover:
    """Owns the recipe in force and the camera's settings.

    A recipe comes into force only when it has been read, every worker has loaded it, the camera suits it, and the
    choice is stored. One worker at a time is warmed, while the others inspect. Every change ends with one `Finished`,
    and the camera is then set for the recipe that is in force.
    """

    def __init__(self, in_force: PreparedRecipe) -> None:
        self.in_force = self._wanted = in_force
        self.camera_order = in_force.open  # for any acquisition process that starts
        self.rig, self.calibration = Rig(), ""  # of the camera that was last opened
        self.step = Step.IDLE
        self.warming: int | None = None  # the worker that is to get no job for now
        self._cold: list[int] = []
        self._give_up_at = 0.0
        self._orders: list[Order] = []

    @property
    def resetting_camera(self) -> bool:
        """The line is offline meanwhile, since the camera's settings are not those of the recipe in force."""
        return self.camera_order.source != self.in_force.open.source

    def begin(self, settings: Line, number: int) -> None:
        assert self.step is Step.IDLE
        self.step = Step.READING
        self._orders.append(ReadRecipe(settings, number))

    def recipe_read(self, recipe: PreparedRecipe, workers: Sequence[int]) -> None:
        """Workers that come later load it with their first job."""
        self.step, self._wanted, self._cold = Step.WARMING, recipe, list(workers)

    def worker_answered(self, pid: int, refusal: str = "") -> None:
        if pid == self.warming:
            self.warming = None
            if refusal:
                self.fail(refusal)

    def camera_opened(self, rig: Rig, calibration: str) -> None:
        self.rig, self.calibration = rig, calibration
        if self.step is Step.OPENING_THE_CAMERA:
            self._store()

    def camera_failed(self, cause: str) -> None:
        if self.step is Step.OPENING_THE_CAMERA:
            self.fail(cause)

    def choice_stored(self) -> None:
        self.in_force = self._wanted
        self._finish(Selection.DONE)

    def fail(self, cause: str) -> None:
        self._finish(_OUTCOME_OF_A_FAILURE[self.step], cause)

    def advance(self, now: float, workers: Sequence[int], belt_is_clear: bool) -> list[Order]:
        """What is to be done now. `belt_is_clear` says that the camera can be closed without cutting a part."""
        if self.warming and now > self._give_up_at:
            self.fail(f"{WORKER.name} did not get ready in {WORKER.start_s} s")
        if self.step is Step.WARMING and not self.warming:
            self._warm_the_next(now, workers)
        if self.step is Step.WAITING_FOR_A_GAP and (belt_is_clear or now > self._give_up_at):
            self.step, self._give_up_at = Step.OPENING_THE_CAMERA, now + ACQUISITION.start_s
            self.camera_order = self._wanted.open
            self._orders.append(RestartCamera())
        if self.step is Step.OPENING_THE_CAMERA and now > self._give_up_at:
            self.fail(f"{ACQUISITION.name} did not get ready in {ACQUISITION.start_s} s")
        orders, self._orders = self._orders, []
        return orders

    def _warm_the_next(self, now: float, workers: Sequence[int]) -> None:
        self._cold, wanted = [pid for pid in self._cold if pid in workers], self._wanted
        is_same_rig = wanted.settings.source == self.in_force.settings.source
        if self._cold:
            self.warming, self._give_up_at = self._cold.pop(0), now + WORKER.start_s
            self._orders.append(WarmWorker(self.warming, wanted.load))
        elif is_same_rig and (mismatch := self.rig.mismatch(wanted.open.recipe)):
            self._finish(Selection.UNSUITED, mismatch)
        elif wanted.open.source != self.camera_order.source:
            self.step, self._give_up_at = Step.WAITING_FOR_A_GAP, now + LONGEST_PART_S
        else:
            self._store()

    def _store(self) -> None:
        self.step = Step.STORING
        self._orders.append(StoreChoice(self._wanted.settings, self._wanted.ref.number))

    def _finish(self, outcome: Selection, cause: str = "") -> None:
        if self.resetting_camera:
            self._orders.append(RestartCamera())
        self.step, self.warming, self.camera_order = Step.IDLE, None, self.in_force.open
        self._orders.append(Finished(outcome, cause))
