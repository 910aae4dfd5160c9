"""How well verdicts agree with the truth, in the shade paper's terms (its equation 9)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.verdict import Judgement

GOOD = "good"


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The keys of `evaluate --json`. Shares are from 0 to 1, or None if there is nothing to count."""

    good: int
    bad: int
    not_inspected: int
    specificity: float | None
    sensitivity: float | None
    accuracy: float | None
    auroc: float | None
    recall: dict[str, float | None]  # by kind of fault


def auroc(good: Sequence[float] | np.ndarray, bad: Sequence[float] | np.ndarray) -> float | None:
    """The chance that a bad part scores above a good one; a tie counts half."""
    if not len(good) or not len(bad):
        return None
    ranked = np.sort(good)
    below = np.searchsorted(ranked, bad, "left") + np.searchsorted(ranked, bad, "right")
    return float(below.mean() / 2 / len(good))


def evaluate(judged: Sequence[tuple[str, Judgement]]) -> Evaluation:
    """From each part's true kind and its judgement."""
    kinds = np.array([kind for kind, _ in judged])
    passed = np.array([judgement.passed for _, judgement in judged])
    scores = np.array([judgement.score if judgement.inspected else np.inf for _, judgement in judged])
    good = kinds == GOOD

    def share(right: np.ndarray) -> float | None:
        return float(right.mean()) if len(right) else None

    return Evaluation(
        good=int(good.sum()),
        bad=int((~good).sum()),
        not_inspected=int(np.isinf(scores).sum()),
        specificity=share(passed[good]),
        sensitivity=share(~passed[~good]),
        accuracy=share(passed == good),
        auroc=auroc(scores[good], scores[~good]),
        recall={kind: share(~passed[kinds == kind]) for kind in sorted(set(kinds[~good].tolist()))},
    )
