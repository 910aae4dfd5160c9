"""Which changes of shade are normal: a covariance for each face and class, and one limit for all."""

from dataclasses import dataclass

import numpy as np

# A summary has more values than there are tiles, so some room is left in every direction that they did not show.
_UNSEEN_DELTA_E = 0.08
_UNSEEN_SHARE = 0.02  # of the whole variance
_HEAVY_TAILS = 0.8  # on the degrees of freedom: real variation is not quite normal
_POOLED_WEIGHT = 10  # in tiles: a face has few of its own, so it borrows from how all vary
_LEAST_LIMIT = 1.25  # about a tenth of a ΔE. A higher floor would leave a steady product's false rejects unspent


def whitener(covariance: np.ndarray, besides: np.ndarray | float = 0) -> np.ndarray:
    """The symmetric inverse root, so that vectors whitened for different faces can be compared."""
    values, vectors = np.linalg.eigh(covariance + besides)
    return vectors / np.sqrt(values + _UNSEEN_DELTA_E**2 + _UNSEEN_SHARE * np.trace(covariance)) @ vectors.T


@dataclass(frozen=True, slots=True)
class Variation:
    """How the shade of good tiles varies.

    |whiten[group] @ (summary - centre)| is a part's distance.
    """

    whiten: np.ndarray  # for each group, and last for all together
    held_out: np.ndarray  # each tile's summary less the centre of the others in its group
    whiten_without: np.ndarray  # for each tile, its group's `whiten` as fitted without it
    directions: float  # how many the tiles vary in, in effect
    freedom: int

    @classmethod
    def of(cls, groups: list[np.ndarray]) -> Variation:
        """From the summaries of each group, of at least two tiles."""
        residuals = [group - group.mean(0) for group in groups]
        scatter, freedom = sum(own.T @ own for own in residuals), sum(len(own) - 1 for own in residuals)

        def blended(own: np.ndarray, less: np.ndarray | float = 0, tiles_less: int = 0) -> np.ndarray:
            pooled = (scatter - less) / max(freedom - tiles_less, 1)
            weight = max(len(own) - 1, 0) - tiles_less + _POOLED_WEIGHT
            return whitener((own.T @ own - less + _POOLED_WEIGHT * pooled) / weight)

        whiten = np.array([blended(own) for own in (*residuals, residuals[0][:0])])
        held_out = [(own, tile, tile * len(own) / (len(own) - 1)) for own in residuals for tile in own]
        without = np.array([blended(own, np.outer(tile, stretched), 1) for own, tile, stretched in held_out])
        seen = whiten[-1] @ scatter @ whiten[-1]
        directions = max(np.trace(seen) ** 2 / max((seen**2).sum(), 1e-30) * _HEAVY_TAILS, 1)
        return cls(whiten, np.array([stretched for *_, stretched in held_out]), without, directions, freedom)

    def distances(self, differences: np.ndarray) -> np.ndarray:
        """Of a difference for each tile, by the model fitted without that tile."""
        return np.linalg.norm(np.einsum("nij,nj->ni", self.whiten_without, differences), axis=1)

    def limit(self, false_reject: float) -> float:
        """A squared distance is about a scaled χ², and its scale is estimated, so the tail is that of F."""
        from scipy.special import fdtri

        tail = fdtri(self.directions, self.directions * self.freedom, 1 - false_reject)
        return max(float(np.sqrt(np.mean(self.distances(self.held_out) ** 2) * tail)), _LEAST_LIMIT)
