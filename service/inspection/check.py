"""What a check is, and what it is taught from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from config.files import Table
from config.recipe import Header, Method, PlainFault
from service.inspection.limits import learn_limit, tidy
from service.inspection.part.part import Part
from service.verdict import CheckResult

Arrays = dict[str, np.ndarray]
ThresholdRule = Literal["range", "sigma"]
Track = Callable[[Sequence[Any], str], Iterator[Any]]  # walks the items, and may show progress under the title

LEAST_PARTS = 5  # that anything is taught from
FOLDS = 4  # a part's fold is its place in the training set, modulo this


def evenly_spaced(count: int, most: int) -> list[int]:
    """Up to `most` places among `count`, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def prefixed(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}.{key}": array for key, array in arrays.items()}


def within(name: str, arrays: Arrays) -> Arrays:
    """The reverse of `prefixed`."""
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}


class CheckSettings(Table):
    """What every check's table in a recipe has."""

    sensitivity: PositiveFloat = Field(1.0, description="multiplies every score of this check: higher is stricter")


@dataclass(frozen=True, slots=True)
class Classes:
    """Shade classes to teach."""

    names: dict[int, str]
    of_part: Sequence[int]


@dataclass(slots=True)
class TrainingSet:
    """The good parts, which are read as they are walked, and the choices of whoever teaches."""

    header: Header
    names: list[str]
    part: Callable[[int], Part]
    track: Track
    false_reject: float  # this check's share of the recipe's
    window: int = 3
    threshold_rule: ThresholdRule = "range"
    classes: Classes | None = None
    notes: list[str] = field(default_factory=list)
    left_out: set[int] = field(default_factory=set)  # of at least one limit
    findings: dict[str, Any] = field(default_factory=dict)  # by check, for the teaching report
    without_fold: dict[str, list[Arrays]] = field(default_factory=dict)  # by check: what differs if taught without each

    def parts(self, title: str) -> Iterator[Part]:
        return map(self.part, self.track(range(len(self.names)), title))

    def some(self, most: int) -> list[int]:
        """Parts from all through the training set."""
        return evenly_spaced(len(self.names), most)

    def aside(self, share: float) -> TrainingSet:
        """A copy for teaching a second model, with this share of the false rejects. What that finds is not told."""
        told = {"notes": [], "left_out": set(self.left_out), "findings": {}, "without_fold": {}}
        return replace(self, false_reject=min(share * self.false_reject, 0.4), **told)  # type: ignore[arg-type]

    def leave_out(self, odd: Sequence[int], what: str) -> None:
        self.left_out.update(odd)
        self.notes += [
            f"{self.names[i]}: its {what} is unlike the others', so it was left out of the limits for that" for i in odd
        ]

    def limit(self, what: str, values: Sequence[float] | np.ndarray, floor: float, among: int) -> float:
        """The limit of one measure `among` so many that share this check's false rejects."""
        limit, odd = learn_limit(values, self.false_reject / among, floor)
        self.leave_out(odd, what)
        return tidy(limit)


class Check(ABC):
    """One test of a part. `teach` learns it from good parts, and `score` judges a part, with 1.0 at the limit.

    Its settings go to recipe.toml, with each field's description as a comment, and its arrays to model.npz.
    """

    settings: ClassVar[type[Table]]
    plain_faults: ClassVar[tuple[PlainFault, ...]]  # that its proof tries
    limits: ClassVar[tuple[str, ...]]  # the keys that `recipe accept` may loosen; the first are spared where it can
    in_papers: ClassVar[bool] = True  # and so on by default with --method paper
    finds_marks: ClassVar[bool] = False  # whose extent it estimates, so that one can hide another
    uses_print: ClassVar[tuple[Method, ...]] = ()  # the methods by which it does, so that teaching learns the design
    needs_belt: ClassVar[bool] = False

    @classmethod
    def settings_type(cls, header: Header) -> type[Table]:
        return cls.settings

    @classmethod
    def describe(cls, table: dict[str, Any], unit: str) -> list[str]:
        """Sentences on its table in the recipe, for whoever has taught it."""
        return []

    @staticmethod
    def origin(limit: str, settings: dict[str, Any]) -> float:
        """The value at which a part scores 0 against this limit."""
        return 0.0

    @staticmethod
    @abstractmethod
    def teach(training_set: TrainingSet) -> tuple[Table, Arrays]: ...

    @abstractmethod
    def __init__(self, header: Header, settings: Any, arrays: Arrays) -> None:
        """Raises ValueError if the settings do not fit the arrays."""

    @abstractmethod
    def score(self, part: Part) -> CheckResult: ...

    def warm(self) -> None:
        """Compile or load every kernel that `score` can call."""
        pixels = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
        self.score(Part(pixels, inside=np.full(pixels.shape[:2], 255, np.uint8)))
