"""Carries out the orders of a changeover. The disk is touched off the hub's loop."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from config.errors import InputError
from config.line import Line
from service.ipc.link import HubEnd
from service.plc.state import Selection
from service.runtime.hub.changeover import (
    Changeover,
    Finished,
    Order,
    ReadRecipe,
    RestartCamera,
    Step,
    StoreChoice,
    WarmWorker,
)
from service.runtime.hub.reporter import Reporter
from service.runtime.prepared_recipe import prepare, store_choice
from service.runtime.supervisor import ACQUISITION, Supervisor


class ChangeoverRunner:
    """Joins a `Changeover` to the disk, the children, and whoever asked for the change."""

    def __init__(self, changeover: Changeover, link: HubEnd, children: Supervisor, reporter: Reporter) -> None:
        self._changeover, self._link, self._children, self._reporter = changeover, link, children, reporter
        self._thread = ThreadPoolExecutor(1)
        self._on_disk: Future[Any] | None = None
        self._asked: tuple[str, Callable[[Finished], None]] | None = None  # by whom, and how to answer

    @property
    def is_busy(self) -> bool:
        return self._asked is not None

    def begin(self, settings: Line, number: int, by: str, done: Callable[[Finished], None]) -> None:
        self._asked = by, done
        self._changeover.begin(settings, number)

    def turn(self, now: float, workers: Sequence[int], belt_is_clear: bool) -> None:
        if self._on_disk and self._on_disk.done():
            self._hear_from_the_disk(self._on_disk, workers)
        for order in self._changeover.advance(now, workers, belt_is_clear):
            self._carry_out(order)

    def close(self) -> None:
        self._thread.shutdown()

    def _hear_from_the_disk(self, work: Future[Any], workers: Sequence[int]) -> None:
        self._on_disk = None
        if error := work.exception():
            is_expected = isinstance(error, InputError | OSError)
            self._changeover.fail(str(error) if is_expected else repr(error))
        elif self._changeover.step is Step.READING:
            self._changeover.recipe_read(work.result(), workers)
        else:
            self._changeover.choice_stored()

    def _carry_out(self, order: Order) -> None:
        match order:
            case ReadRecipe(settings, number):
                self._on_disk = self._thread.submit(prepare, settings, number)
            case WarmWorker(pid, recipe):
                if not self._link.send(pid, recipe):  # it has gone
                    self._changeover.worker_answered(pid)
            case RestartCamera():
                self._children.retire(ACQUISITION)
            case StoreChoice(settings, number):
                self._on_disk = self._thread.submit(store_choice, settings, number)
            case Finished(outcome) if self._asked:
                (by, done), self._asked = self._asked, None
                if outcome is Selection.DONE:
                    self._reporter.recipe_in_force(self._changeover.in_force.ref, by)
                done(order)
