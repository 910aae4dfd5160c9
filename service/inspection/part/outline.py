"""The four sides and corners of a part. A side may bow, as a lens bends it, and a chip does not move it."""

from dataclasses import dataclass

import cv2
import numpy as np

_FIT_POINTS = 200  # of each side
_FIT_SPAN = 0.92  # of its length: corners may be rounded
_FIT_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Outline:
    """Lengths are in millimetres, or in pixels where `scale` is (1, 1)."""

    points_px: np.ndarray  # (n, 2): the x and y of the part's outermost pixels, in order
    scale: np.ndarray  # (2,): across, along
    corners: np.ndarray  # (4, 2): where the sides meet, clockwise from the top left
    bulge: np.ndarray  # (n,): how far each point lies outside its side; negative in a chip

    @property
    def corners_px(self) -> np.ndarray:
        return self.corners / self.scale

    @property
    def sides(self) -> np.ndarray:
        """The lengths of the top, right, bottom and left side."""
        return np.linalg.norm(np.roll(self.corners, -1, axis=0) - self.corners, axis=1)

    @property
    def size(self) -> np.ndarray:
        """Width and length."""
        return self.sides.reshape(2, 2).mean(0)

    def to_shares(self, points_px: np.ndarray) -> np.ndarray:
        """Pixels to shares of the width and length, from the top left corner."""
        return _transform(points_px, self.corners_px, UNIT_SQUARE)

    def from_shares(self, shares: np.ndarray) -> np.ndarray:
        return _transform(shares, UNIT_SQUARE, self.corners_px)


UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def _transform(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def fit_outline(points_px: np.ndarray, scale: np.ndarray) -> Outline:
    points = points_px * scale
    centre, _, degrees = cv2.minAreaRect(points.astype(np.float32))
    skew = np.radians((degrees + 45) % 90 - 45)
    upright = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    local = (points - centre) @ upright
    half = np.abs(local).max(0)

    # Side k faces along axis (k + 1) % 2: top, right, bottom, left. It is a parabola over the other axis.
    outwards = np.stack([-local[:, 1], local[:, 0], local[:, 1], -local[:, 0]])
    nearest = (outwards - half[[1, 0, 1, 0], None]).argmax(0)
    curves, bulge = [], np.empty(len(points))
    for side in range(4):
        own = nearest == side
        position, height = local[own, side % 2] / half[side % 2], outwards[side, own]
        curve = _fit_side(position, height, half[1 - side % 2], scale[1 - side % 2])
        bulge[own] = height - _height(curve, position)
        curve[0] += scale[1 - side % 2] / 2  # the points are the centres of the last pixels
        curves.append(curve)

    corners = []
    for right, down in (-1, -1), (1, -1), (1, 1), (-1, 1):
        x, y = right * half[0], down * half[1]
        for _ in range(3):
            x = right * _height(curves[2 - right], y / half[1])
            y = down * _height(curves[1 + down], x / half[0])
        corners.append((x, y))
    return Outline(points_px, scale, np.array(corners) @ upright.T + centre, bulge)


def _height(curve: np.ndarray, position: np.ndarray) -> np.ndarray:
    return curve[0] + position * (curve[1] + position * curve[2])


def _fit_side(position: np.ndarray, height: np.ndarray, straight: float, pixel: float) -> np.ndarray:
    """Least squares, again and again without the points that lie far off."""
    usable = np.flatnonzero(np.abs(position) < _FIT_SPAN)
    if len(usable) < 8:
        return np.array([straight, 0, 0])
    usable = usable[:: len(usable) // _FIT_POINTS + 1]
    terms, height = np.vander(position[usable], 3, increasing=True), height[usable]
    curve = np.array([np.median(height), 0, 0])
    for _ in range(_FIT_ROUNDS):
        miss = np.abs(height - terms @ curve)
        near = miss <= max(3.5 * np.partition(miss, len(miss) // 2)[len(miss) // 2], pixel)
        curve = np.linalg.lstsq(terms[near], height[near])[0]
    return curve
