"""A part's colour features, and the reference eigenspace that they are compared in."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernels.eigenspace import Moments, moments
from kernels.lcv import Band, feature_bands
from service.inspection.part.belt import NotWhole
from service.inspection.part.part import Part

_RIM_SHARE = 0.01  # of the shorter side, where a tile's edge is rounded and its glaze thin
_LEAST_RIM_PX = 2


def bands(part: Part, window: int) -> Iterator[Band]:
    """No window reaches the belt or the rim."""
    rim_px = max(_LEAST_RIM_PX, round(_RIM_SHARE * min(part.pixels.shape[:2])))
    return feature_bands(part.pixels, part.mask(rim_px + window // 2), window)


def part_moments(part: Part, window: int) -> Moments:
    found = moments(bands(part, window))
    if not found.pixels:
        raise NotWhole("nothing of the part is left inside its rim")
    return found


@dataclass(frozen=True, slots=True)
class Eigenspace:
    """Equation 6 is axes @ (features - mean). Every eigenchannel is in grey levels."""

    mean: np.ndarray  # (9,)
    axes: np.ndarray  # (9, 9): an eigenvector a row, the largest first
    variances: np.ndarray  # (9,)

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> "Eigenspace":
        """Angles count as arcs at the mean brightness. In radians they are so small that PCA would drop all hue."""
        units = np.tile([1, mean[0], mean[0]], 3)
        variances, vectors = np.linalg.eigh(covariance * np.outer(units, units))
        return cls(mean, vectors.T[::-1] * units, np.maximum(variances[::-1], 0))

    def kept(self, share: float) -> int:
        """How many eigenvectors hold this share of the variance: the paper's j for its T."""
        return min(int(np.searchsorted(np.cumsum(self.variances), share * self.variances.sum())) + 1, 8)
