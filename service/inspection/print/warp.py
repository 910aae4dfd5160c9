"""A smooth map between a scan and a design: the tile's place and turn, its uneven shrinkage, and the lens."""

from dataclasses import dataclass

import cv2
import numpy as np

from kernels.patches import normal_equations

# The powers of x and y in each term. A belt's speed varies, so y has more.
_POWERS = np.array([(x, y) for y in range(6) for x in range(4) if x + y <= 5])
_DEGREES = _POWERS.sum(1)
TERMS = len(_POWERS)
# How far a term of each degree is expected to move the edge, as a share of half the side.
_SPREADS = np.array([1, 0.005, 0.003, 0.002, 0.0005, 0.0005])[_DEGREES]
_STIFFNESS, _LINEAR = np.tile(_SPREADS**-2, 2), np.flatnonzero(_DEGREES == 1)
_PARALLELOGRAM = np.array([[3, 1, -1, 1], [1, 3, 1, -1], [-1, 1, 3, 1]]) / 4  # three corners of the nearest
_LEAST_BLOCKS, _BLOCK_PX = 8, 192  # along a picture, and the largest
_OUTLIER = 6  # times the usual square of a miss, at which a match counts half


def affine_between(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) map that best takes these four corners to those."""
    return cv2.getAffineTransform(*((_PARALLELOGRAM @ each).astype(np.float32) for each in (source, target)))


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
        return self.weights[_LINEAR].T * 2 / self.size

    @property
    def stiffness(self) -> np.ndarray:
        """(2 * TERMS,): what a change in each weight costs a fit, for x and then for y."""
        return _STIFFNESS * (2 / self.size.max()) ** 2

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

    def laid(self, picture: np.ndarray, how: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        """The second picture as it lies on the first. Within a small block, the map is as good as affine."""
        out = np.empty((*self.size[::-1], *picture.shape[2:]), picture.dtype)
        side = int(np.clip(self.size.max() // _LEAST_BLOCKS, 32, _BLOCK_PX))
        x, y = (np.arange(0, length + side, side) for length in self.size)
        knots = self(np.dstack(np.meshgrid(x, y)).reshape(-1, 2)).reshape(len(y), len(x), 2)
        a, b, c, d = knots[:-1, :-1], knots[:-1, 1:], knots[1:, :-1], knots[1:, 1:]
        affines = np.stack(
            [(b - a + d - c) / (2 * side), (c - a + d - b) / (2 * side), (3 * a + b + c - d) / 4], axis=3
        )
        # OpenCV takes no picture of over 32,767 pixels a side.
        low = (knots.min((0, 1)).astype(int) - 4).clip(0, np.array(picture.shape[1::-1]) - 1)
        high = np.maximum(knots.max((0, 1)).astype(int) + 5, low + 1)
        window, flags = picture[low[1] : high[1], low[0] : high[0]], how | cv2.WARP_INVERSE_MAP
        affines[..., 2] -= low
        for top, row in zip(y.tolist(), affines, strict=False):
            for left, affine in zip(x.tolist(), row, strict=False):
                block = out[top : top + side, left : left + side]
                cv2.warpAffine(window, affine, block.shape[1::-1], block, flags, border)
        return out


@dataclass(frozen=True, slots=True)
class Matches:
    """Points of one picture that were found in another."""

    points: np.ndarray  # (n, 2)
    targets: np.ndarray  # (n, 2)
    sureness: np.ndarray  # (n, 2, 2): the inverse covariance of each target. Along a straight vein it is near 0

    def squares(self, placed: np.ndarray) -> np.ndarray:
        """By how many variances each target lies from where its point was placed."""
        x, y = (self.targets - placed).T
        return x * (self.sureness[:, 0, 0] * x + 2 * self.sureness[:, 0, 1] * y) + self.sureness[:, 1, 1] * y * y

    def fitted(self, start: Warp, terms: np.ndarray, now: np.ndarray) -> Warp:
        """The warp that meets them and stays near `start`. Those far from where they are `now` count for little."""
        squares = self.squares(now)
        sureness = self.sureness / (1 + squares / (_OUTLIER * np.minimum(squares, 50).mean() + 4))[:, None, None]
        left, right = normal_equations(terms, sureness, self.targets - terms @ start.weights)
        left[np.diag_indices(len(left))] += start.stiffness
        return Warp(
            start.size, start.weights + cv2.solve(left, right[:, None], flags=cv2.DECOMP_CHOLESKY)[1].reshape(2, -1).T
        )
