"""What a proof found, and how it is told."""

from dataclasses import dataclass, field

from config.recipe import PlainFault

# Of each plain fault. One in ten is the promise, and the rest is room for the luck of a few hundred trials.
MOST_MISSED = 0.07

_EDGES = (
    "the good parts' outlines vary as much as that, or the ground looks like the face; take out any chipped part, "
    "clean the conveyor, and give it a colour that the part does not have"
)
_MARKS = (
    "the good parts' own pattern or marks look as strong; take out any marked part, give more parts or the printer's "
    "file as --design, and check the focus"
)
_CAUSES: dict[PlainFault, str] = {
    "crack": _MARKS,
    "spot": _MARKS,
    "edge chip": _EDGES,
    "corner": _EDGES,
    "size": "the good parts differ in size as much as that; teach each size by itself, on a steady belt",
    "shade": "the good parts differ in colour too much; teach from one shade, or give each its --shade-class",
}


@dataclass(frozen=True, slots=True)
class Trial:
    """How a recipe did on one plain fault."""

    words: str
    caught: int
    tried: int

    @property
    def failed(self) -> bool:
        return not self.tried or self.tried - self.caught > MOST_MISSED * self.tried

    def __str__(self) -> str:
        return f"{self.caught} of {self.tried} with {self.words}"


@dataclass(frozen=True, slots=True)
class Proof:
    """A trial for each plain fault that the recipe's checks are there to find."""

    trials: dict[PlainFault, Trial] = field(default_factory=dict)

    @property
    def missed(self) -> list[PlainFault]:
        return [fault for fault, trial in self.trials.items() if trial.failed]

    def summary(self) -> list[str]:
        return [f"Proof: it catches {trial}{': too few.' if trial.failed else '.'}" for trial in self.trials.values()]

    def shortfall(self, faults: list[PlainFault]) -> str:
        return "it catches only " + ", and ".join(str(self.trials[fault]) for fault in faults)

    def causes(self) -> str:
        """Why the missed faults were missed, with the cure."""
        by_cause: dict[str, list[str]] = {}
        for fault in self.missed:
            by_cause.setdefault(_CAUSES[fault], []).append(fault)
        return ". ".join(f"For {' and '.join(faults)}, {cause}" for cause, faults in by_cause.items())
