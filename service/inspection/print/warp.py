"""A smooth map between a scan and a design: the tile's place and turn, its uneven shrinkage, and the lens."""

from dataclasses import dataclass

import numpy as np

# The powers of x and y in each term. A belt's speed varies, so y has more.
_POWERS = np.array([(x, y) for y in range(6) for x in range(4) if x + y <= 5])
_DEGREES = _POWERS.sum(1)
TERMS = len(_POWERS)
# How far a term of each degree is expected to move the edge, as a share of half the side.
_SPREADS = np.array([1, 0.005, 0.003, 0.002, 0.0005, 0.0005])[_DEGREES]


def affine_between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) map that best takes these points to those."""
    return np.linalg.solve((rows := np.column_stack([source, np.ones(len(source))])).T @ rows, rows.T @ target).T


def mapped(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:, :2].T + affine[:, 2]


def _powers(values: np.ndarray, count: int) -> np.ndarray:
    return np.vander(values, count, increasing=True)


@dataclass(frozen=True, slots=True)
class Warp:
    """A polynomial from the x and y of a picture of `size` to those of another."""

    size: np.ndarray  # width and height
    weights: np.ndarray  # (TERMS, 2)

    @classmethod
    def affine(cls, size: np.ndarray, affine: np.ndarray) -> Warp:
        weights = np.zeros((TERMS, 2))
        weights[_DEGREES <= 1] = [mapped(affine, size / 2), *(affine[:, :2] * size / 2).T]
        return cls(size, weights)

    def terms(self, points: np.ndarray) -> np.ndarray:
        """(points, TERMS)."""
        x, y = (2 * points / self.size - 1).T
        return _powers(x, 4)[:, _POWERS[:, 0]] * _powers(y, 6)[:, _POWERS[:, 1]]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.terms(points) @ self.weights

    @property
    def slopes(self) -> np.ndarray:
        """(2, 2): the linear map at the middle."""
        return self.weights[_DEGREES == 1].T * 2 / self.size

    @property
    def stiffness(self) -> np.ndarray:
        """(2 * TERMS,): what a change in each weight costs a fit, for x and y by turns."""
        return np.repeat(1 / (_SPREADS * self.size.max() / 2) ** 2, 2)

    def then(self, affine: np.ndarray) -> Warp:
        weights = self.weights @ affine[:, :2].T
        weights[0] += affine[:, 2]
        return Warp(self.size, weights)

    def grid(self, count: int = 9) -> np.ndarray:
        """Points all over the first picture."""
        x, y = np.meshgrid(*(np.linspace(0, side, count) for side in self.size))
        return np.column_stack([x.ravel(), y.ravel()])

    def box(self, margin: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Where the first picture lies in the second: the lowest x and y, and the size."""
        points = self(self.grid(3))
        low = np.floor(points.min(0)).astype(int) - margin
        return low, np.ceil(points.max(0)).astype(int) + margin - low

    def back_from(self, origin: np.ndarray, size: np.ndarray) -> Warp:
        """The way back, from this box of the second picture."""
        points, blank = self.grid(), Warp(size, self.weights)
        return Warp(size, np.linalg.lstsq(blank.terms(self(points) - origin), points)[0])

    def maps(self, origin: np.ndarray | int = 0, rows: slice = slice(None)) -> list[np.ndarray]:
        """For cv2.remap: the x and the y of every pixel, less `origin`."""
        table = np.zeros((2, 6, 4))
        table[:, _POWERS[:, 1], _POWERS[:, 0]] = self.weights.T
        table[:, 0, 0] -= origin
        x, y = (2 * np.arange(side) / side - 1 for side in self.size)
        across, down = _powers(x, 4).T.astype(np.float32), _powers(y[rows], 6)
        return [(down @ each).astype(np.float32) @ across for each in table]


@dataclass(frozen=True, slots=True)
class Matches:
    """Points of one picture that were found in another."""

    points: np.ndarray  # (n, 2)
    targets: np.ndarray  # (n, 2)
    sureness: np.ndarray  # (n, 2, 2): the inverse covariance of each target. Along a straight vein it is near 0

    def fitted(self, start: Warp, now: Warp) -> Warp:
        """The warp that meets them and stays near `start`. Those far from where it puts them count for little."""
        terms = start.terms(self.points)
        wanted = self.targets - terms @ start.weights
        for _ in range(2):
            misses = self.targets - terms @ now.weights
            squares = np.einsum("ni,nij,nj->n", misses, self.sureness, misses)
            sureness = self.sureness / (1 + squares / (4 * np.median(squares) + 4))[:, None, None]
            left, right = normal_equations(terms, sureness, wanted)
            change = np.linalg.solve(left + np.diag(start.stiffness), right)
            now = Warp(start.size, start.weights + change.reshape(TERMS, 2))
        return now


def normal_equations(terms: np.ndarray, sureness: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the least squares in which terms @ weights is to be `wanted`. The weights' x and y come by turns."""
    count = terms.shape[1]
    weighted = (terms[:, :, None, None] * sureness[:, None]).reshape(len(terms), -1)
    left = (weighted.T @ terms).reshape(count, 2, 2, count).transpose(0, 1, 3, 2).reshape(2 * count, 2 * count)
    return left, (terms.T @ np.einsum("nij,nj->ni", sureness, wanted)).ravel()
