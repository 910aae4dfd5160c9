"""Which changes of shade are normal: one covariance for all faces and classes, and the limit that goes with it."""

from dataclasses import dataclass

import numpy as np

# A summary has more values than there are tiles, so some room is left in every direction that they did not show.
_UNSEEN_DELTA_E = 0.07
_UNSEEN_SHARE = 0.05  # of the whole variance
_HEAVY_TAILS = 0.8  # on the degrees of freedom: real variation is not quite normal
LEAST_LIMIT = 2.5


def _whitener(covariance: np.ndarray) -> np.ndarray:
    room = _UNSEEN_DELTA_E**2 + _UNSEEN_SHARE * np.trace(covariance)
    return np.linalg.inv(np.linalg.cholesky(covariance + room * np.eye(len(covariance))))


@dataclass(frozen=True, slots=True)
class Variation:
    """|whiten @ (summary - centre)| is a part's distance."""

    whiten: np.ndarray
    held_out: np.ndarray  # each tile's summary less the centre of the others in its group
    whiten_without: np.ndarray  # for each tile, `whiten` as fitted without it
    directions: float  # how many the tiles vary in, in effect
    freedom: int

    @classmethod
    def of(cls, groups: list[np.ndarray]) -> "Variation":
        """From the summaries of each group, of at least two tiles."""
        residuals = np.concatenate([group - group.mean(0) for group in groups])
        stretch = np.concatenate([np.full(len(group), len(group) / (len(group) - 1)) for group in groups])
        scatter, freedom = residuals.T @ residuals, len(residuals) - len(groups)
        whiten = _whitener(scatter / freedom)
        rest = (scatter - s * np.outer(own, own) for own, s in zip(residuals, stretch, strict=True))
        without = np.array([_whitener(each / max(freedom - 1, 1)) for each in rest])
        seen = whiten @ scatter @ whiten.T
        directions = max(np.trace(seen) ** 2 / max((seen**2).sum(), 1e-30) * _HEAVY_TAILS, 1)
        return cls(whiten, residuals * stretch[:, None], without, directions, freedom)

    def distances(self, differences: np.ndarray) -> np.ndarray:
        """Of a difference for each tile, by the model fitted without that tile."""
        return np.linalg.norm(np.einsum("nij,nj->ni", self.whiten_without, differences), axis=1)

    def limit(self, false_reject: float) -> float:
        """A squared distance is about a scaled χ², and its scale is estimated, so the tail is that of F."""
        from scipy.special import fdtri

        tail = fdtri(self.directions, self.directions * self.freedom, 1 - false_reject)
        return max(float(np.sqrt(np.mean(self.distances(self.held_out) ** 2) * tail)), LEAST_LIMIT)
