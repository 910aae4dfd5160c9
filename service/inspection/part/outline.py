"""A part's outline, and the rectangle that is its frame: for a rectangular part, its own four sides."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.part.breakage import Rim
from service.inspection.part.shape import Shape
from service.inspection.part.sides import Side, vertices_of

UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_CURVE_POINTS = 9  # of each side
_OVAL_SIDES, _OFF_AN_OVAL = 14, 0.004  # the second is a share of its radius


@dataclass(frozen=True, slots=True)
class Outline:
    """A part's edge, corners and sides, as they were measured.

    Lengths are in millimetres, or in pixels where `scale` is (1, 1).
    """

    points_px: np.ndarray  # (n, 2) int32: the x and y of the part's outermost pixels, clockwise
    bulge: np.ndarray  # (n,): how far each point lies outside its side; negative in a chip
    scale: np.ndarray  # (2,): across, along
    fitted: list[Side]  # clockwise; a rectangle's begin with the top
    vertices: np.ndarray  # where each of them begins
    corners: np.ndarray  # (4, 2): of the frame, clockwise from the top left
    shape: Shape | None = None  # as taught, unless it is a rectangle
    misfit: float = 0  # how far the worst of the sides lies off that shape

    @property
    def corners_px(self) -> np.ndarray:
        return self.corners / self.scale

    @property
    def sides(self) -> np.ndarray:
        """The lengths of the frame's top, right, bottom and left side."""
        return np.linalg.norm(self.corners[[1, 2, 3, 0]] - self.corners, axis=1)

    @property
    def size(self) -> np.ndarray:
        """Across and along the belt."""
        return self.sides.reshape(2, 2).mean(0)

    @property
    def skew(self) -> float:
        """In radians."""
        x, y = self.corners[1] + self.corners[2] - self.corners[0] - self.corners[3]
        return float(np.arctan2(y, x))

    @property
    def lean(self) -> float:
        """Squareness: how far the trailing edge lies to the right of where right angles would put it."""
        across, along = self.corners[[1, 3]] + self.corners[2] - self.corners[[3, 1]] - self.corners[0]
        return float(along @ across / np.linalg.norm(across) / 2)

    @property
    def bows(self) -> np.ndarray:
        """How far the middle of each side stands out."""
        lengths = np.linalg.norm((np.roll(self.vertices, -1, axis=0) - self.vertices) / self.scale, axis=1)
        return np.array(
            [
                -side.curve[2] * (length / 2 / side.half_px) ** 2 * side.pixel(self.scale)
                for side, length in zip(self.fitted, lengths, strict=True)
            ]
        )

    def to_shares(self, points_px: np.ndarray) -> np.ndarray:
        """Pixels to shares of the frame, from its top left corner."""
        return _transform(points_px, self.corners_px, UNIT_SQUARE)

    def from_shares(self, shares: np.ndarray) -> np.ndarray:
        return _transform(shares, UNIT_SQUARE, self.corners_px)


def _transform(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def along_sides(sides: list[Side], vertices_px: np.ndarray) -> np.ndarray:
    """Points all round the fitted sides, as if nothing had broken off."""
    places = [side.place_of(vertices_px[[k, (k + 1) % len(sides)]]) for k, side in enumerate(sides)]
    return np.vstack(
        [
            side.at(np.linspace(first, last, _CURVE_POINTS)[:-1])
            for side, (first, last) in zip(sides, places, strict=True)
        ]
    )


def oval_through(sides: list[Side]) -> np.ndarray | None:
    """Evenly spaced corners, if these sides make an ellipse. A parabola fits only a short arc of one."""
    points = along_sides(sides, vertices_of(sides))
    if not np.isfinite(points).all():
        return None
    centre, axes, degrees = cv2.fitEllipse(points.astype(np.float32))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    from_circle = np.array([[cos, sin], [-sin, cos]]) * np.reshape(axes, (2, 1)) / 2
    if (
        not np.median(np.abs(np.linalg.norm((points - centre) @ np.linalg.pinv(from_circle), axis=1) - 1))
        < _OFF_AN_OVAL
    ):
        return None
    angles = np.arange(_OVAL_SIDES) * 2 * np.pi / _OVAL_SIDES
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) / np.sqrt(np.cos(np.pi / _OVAL_SIDES))
    return circle @ from_circle + centre


def outline_of(sides: list[Side], vertices_px: np.ndarray, rim: Rim, scale: np.ndarray, shape: Shape | None) -> Outline:
    vertices = corners = vertices_px * scale
    misfit = 0.0
    if shape:
        corners, misfit = shape.laid_over(along_sides(sides, vertices_px) * scale)
    elif len(sides) != 4:
        corners = cv2.boxPoints(cv2.minAreaRect(vertices.astype(np.float32))).astype(float)
    if corners is not vertices:
        corners = np.roll(corners, -top_side(corners), axis=0)
    bulge = rim.bulge_px * np.array([side.pixel(scale) for side in sides])[rim.side]
    return Outline(np.rint(rim.points_px).astype(np.int32), bulge, scale, sides, vertices, corners, shape, misfit)


def top_side(polygon: np.ndarray) -> int:
    """Of a clockwise polygon, the one that faces most nearly up."""
    points = polygon.tolist()
    turns = [abs(math.atan2(y - b, x - a)) for (a, b), (x, y) in zip(points, points[1:] + points[:1], strict=True)]
    return turns.index(min(turns))
