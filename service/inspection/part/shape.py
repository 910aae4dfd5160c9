"""The outline of a product that is no rectangle, and how it is laid over a part. Lengths are in the recipe's unit."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_TURNS = 120  # that are tried
_SAME_FIT = 0.002  # of its radius: turns that fit as well as this are the shape's own symmetry
_ROUNDS = 3
_COARSE_POINTS = 12
_STIFFNESS = 1e-3  # keeps a circle, which fits in any turn, from spinning


@dataclass(frozen=True)
class Shape:
    """The taught outline of a product that is no rectangle."""

    points: np.ndarray  # (n, 2): a convex polygon, clockwise about its centroid
    is_curved: bool

    @cached_property
    def turns(self) -> np.ndarray | None:
        """The angles by which it turns at its corners, in radians."""
        if self.is_curved:
            return None
        x, y = self._own_sides[0].T
        return np.unique((np.diff(np.arctan2(y, x), append=np.arctan2(y[0], x[0])) % (2 * np.pi)).round(1))

    @cached_property
    def coarse(self) -> np.ndarray:
        """Its corners, or a dozen or so points of a curved outline."""
        return self.points[:: max(len(self.points) // _COARSE_POINTS, 1) if self.is_curved else 1]

    @cached_property
    def _own_radii(self) -> np.ndarray:
        return _radii(self.points)

    @cached_property
    def _own_sides(self) -> tuple[np.ndarray, np.ndarray]:
        return sides_of(self.points)

    def laid_over(self, outline: np.ndarray) -> tuple[np.ndarray, float]:
        """The corners of its box, stretched and turned to fit these points, and how far the worst lies off it."""
        centre, own = centroid(outline), self._own_radii
        theirs = _radii(outline - centre)
        misses = (
            theirs[(np.arange(_TURNS)[:, None] + np.arange(_TURNS)) % _TURNS] / theirs.mean() - own / own.mean()
        ).std(1)
        turns = ((np.arange(_TURNS) + _TURNS // 2) % _TURNS - _TURNS // 2) * 2 * np.pi / _TURNS
        turn = turns[(misses + _SAME_FIT * np.abs(turns) + (misses > 1.5 * misses.min() + 5 * _SAME_FIT)).argmin()]

        (normals, distances), radius = self._own_sides, own.mean()
        points = np.column_stack([outline - centre, np.full(len(outline), radius)])
        to_own = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0]]) * radius / theirs.mean()
        for _ in range(_ROUNDS):
            beyond = points @ to_own.T @ normals.T - distances
            slopes = (normals[beyond.argmax(1), :, None] * points[:, None]).reshape(-1, 6)
            stiff = slopes.T @ slopes + _STIFFNESS * len(points) * radius**2 * np.eye(6)
            to_own -= np.linalg.solve(stiff, slopes.T @ beyond.max(1)).reshape(2, 3)
        misfit = np.abs((points @ to_own.T @ normals.T - distances).max(1)).max()
        (left, top), (right, bottom) = self.points.min(0), self.points.max(0)
        box = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        return np.linalg.solve(to_own[:, :2], (box - radius * to_own[:, 2]).T).T + centre, float(misfit)


def sides_of(polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outward normals of a clockwise polygon, and the sides' distances from the origin."""
    along = np.roll(polygon, -1, axis=0) - polygon
    normals = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True).clip(1e-9)
    return normals, (normals * polygon).sum(1)


def beyond(points: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    """How far each point lies outside the furthest side of a convex, clockwise polygon."""
    normals, distances = sides_of(polygon)
    return (normals @ points.T - distances[:, None]).max(0)


def centroid(polygon: np.ndarray) -> np.ndarray:
    moments = cv2.moments(polygon.astype(np.float32)[:, None])
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def filled_share(polygon: np.ndarray) -> float:
    """Of the smallest rectangle round it."""
    points = polygon.astype(np.float32)
    return cv2.contourArea(points) / float(np.prod(cv2.minAreaRect(points)[1]))


def _radii(polygon: np.ndarray) -> np.ndarray:
    normals, distances = sides_of(cv2.convexHull(polygon.astype(np.float32))[:, 0].astype(float))
    angles = np.arange(_TURNS) * 2 * np.pi / _TURNS
    return 1 / (np.column_stack([np.cos(angles), np.sin(angles)]) @ normals.T / distances).max(1)
