"""A part's colour features, and the reference eigenspace that they are compared in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kernels.eigenspace import Moments, MomentSums
from kernels.lcv import Band, feature_bands
from service.inspection.part.locating import NotWhole
from service.inspection.part.part import Part

_RIM_SHARE = 0.01  # of the shorter side, where a tile's edge is rounded and its glaze thin
_LEAST_RIM_PX = 2


class Statistic(Protocol):
    """Anything that is added up from bands of features."""

    def add(self, band: Band) -> None: ...


def rim_px(part: Part) -> int:
    return max(_LEAST_RIM_PX, part.bevel_px, round(_RIM_SHARE * min(part.pixels.shape[:2])))


def count_features(part: Part, window: int, counters: Sequence[Statistic]) -> None:
    """One pass over the part, for any number of statistics. No window reaches the belt or the rim."""
    mask = part.mask(rim_px(part) + window // 2)
    if not (mask[len(mask) // 2].any() or mask.any()):
        raise NotWhole("nothing of the part is left inside its rim")
    for band in feature_bands(part.pixels, mask, window):
        for counter in counters:
            counter.add(band)


def part_moments(part: Part, window: int, *others: Statistic) -> Moments:
    sums = MomentSums()
    count_features(part, window, [sums, *others])
    return sums.moments()


def polar(rgb: np.ndarray) -> np.ndarray:
    """λ, β and γ of one colour."""
    length = max(float(np.linalg.norm(rgb)), 1e-9)
    return np.array([length, *np.arccos(rgb[:2] / length)])


@dataclass(frozen=True, slots=True)
class Eigenspace:
    """The principal axes of a product's colour features.

    Equation 6 is axes @ (features - mean). Every eigenchannel is in grey levels.
    """

    mean: np.ndarray  # (9,)
    axes: np.ndarray  # (9, 9): an eigenvector a row, the largest first
    variances: np.ndarray  # (9,)

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> Eigenspace:
        """Angles count as arcs at the mean brightness. In radians they are so small that PCA would drop all hue."""
        units = np.tile([1, mean[0], mean[0]], 3)
        variances, vectors = np.linalg.eigh(covariance * np.outer(units, units))
        vectors *= np.where(vectors[0] < 0, -1, 1)  # brighter is higher
        return cls(mean, vectors.T[::-1] * units, np.maximum(variances[::-1], 0))

    def kept(self, share: float) -> int:
        """How many eigenvectors hold this share of the variance: the paper's j for its T."""
        return min(int(np.searchsorted(np.cumsum(self.variances), share * self.variances.sum())) + 1, 8)
