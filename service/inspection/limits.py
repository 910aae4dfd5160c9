"""Limits from good parts alone."""

from collections.abc import Sequence

import numpy as np

_ODD_CHANCE = 0.001  # that a set of good parts has one called odd
ONE_ODD_IN = 3  # parts, at most


def prediction_limit(values: np.ndarray, share: float) -> float:
    """What one more value exceeds with the chance `share`, if they are normal. Few values give a wider limit."""
    from scipy.special import stdtrit  # only teaching needs SciPy, which is slow to import

    count = len(values)
    return float(values.mean() + stdtrit(count - 1, 1 - share) * values.std(ddof=1) * np.sqrt(1 + 1 / count))


def outliers(values: np.ndarray, floor: float = -np.inf) -> list[int]:
    """The places of the highest values, if they are above `floor` and far beyond what the rest predict.

    The largest group is tried first, so that two odd parts cannot hide each other.
    """
    order = np.argsort(values, kind="stable")
    for count in range(len(values) // ONE_ODD_IN, 0, -1):
        rest = values[order[:-count]]
        if values[order[-count]] > max(floor, prediction_limit(rest, _ODD_CHANCE / len(values))):
            return sorted(order[-count:].tolist())
    return []


def learn_limit(values: Sequence[float] | np.ndarray, share: float, floor: float) -> tuple[float, list[int]]:
    """An upper limit of at least `floor`, and the odd values that were kept from widening it."""
    values = np.asarray(values, float)
    odd = outliers(values, floor)
    return max(floor, prediction_limit(np.delete(values, odd), share)), odd


def robust_spread(values: np.ndarray) -> np.ndarray:
    """Along the first axis: the standard deviation if they are normal, which a few odd ones do not widen."""
    return 1.48 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def tidy(value: float) -> float:
    """Four significant figures, for a file that people read."""
    return float(f"{value:.4g}")
