"""The four sides and corners of a part. A side may bow, as a lens bends it, and a chip does not move it."""

from dataclasses import dataclass

import cv2
import numpy as np

_FIT_POINTS = 200  # of each side
_FIT_SPAN = 0.92  # of its length: corners may be rounded
_FIT_ROUNDS = 4
_EDGE_REACH = 3  # pixels over which a lens blurs an edge
_DIRT_FROM_PX = 1.5  # outside a side: less is the pixel grid
_MOST_WAVE = 0.002  # of a side's length
OUTWARDS = np.array([[0, -1], [1, 0], [0, 1], [-1, 0]])


@dataclass(frozen=True, slots=True)
class Outline:
    """Lengths are in millimetres, or in pixels where `scale` is (1, 1)."""

    points_px: np.ndarray  # (n, 2): the x and y of the part's outermost pixels, in order
    scale: np.ndarray  # (2,): across, along
    corners: np.ndarray  # (4, 2): where the sides meet, clockwise from the top left
    bows: np.ndarray  # (4,): how far the middle of the top, right, bottom and left side stands out
    skew: float  # radians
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

    @property
    def lean(self) -> float:
        """Squareness: how far the trailing edge lies to the right of where right angles would put it."""
        across, along = self.corners[[1, 3]] + self.corners[2] - self.corners[[3, 1]] - self.corners[0]
        return float(along @ across / np.linalg.norm(across) / 2)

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


def fit_outline(points_px: np.ndarray, scale: np.ndarray, scan: np.ndarray, dirt_px: int = 0) -> Outline:
    """Whatever sticks out of a side is cut back by up to `dirt_px`."""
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
        usable = np.flatnonzero(np.abs(position) < _FIT_SPAN)
        usable = usable[:: len(usable) // _FIT_POINTS + 1]
        pixel = scale[1 - side % 2]
        exact = height[usable] + pixel * _past_the_pixel(scan, points_px[own][usable], OUTWARDS[side])
        curves.append(_fit_side(position[usable], exact, half[1 - side % 2], pixel))

    # Near a corner of a bowed outline, only the fitted sides can tell whose a point is.
    positions = (local / half).T[[0, 1, 0, 1]]
    beyond = outwards + scale[[1, 0, 1, 0], None] / 2 - _height(np.transpose(curves)[..., None], positions)
    nearest = beyond.argmax(0)
    if dirt_px:
        pixels = scale[[1, 0, 1, 0], None]
        cut = np.where(beyond > _DIRT_FROM_PX * pixels, np.minimum(beyond, dirt_px * pixels), 0)
        if cut.any():  # the sides are fitted again, since dirt may have turned the first rectangle
            return fit_outline(points_px - np.rint(cut.T @ OUTWARDS @ upright.T / scale).astype(np.int32), scale, scan)
    for side in range(4):
        own = nearest == side
        bulge[own] = _less_waves(positions[side, own], beyond[side, own], scale[1 - side % 2])

    corners = []
    for right, down in (-1, -1), (1, -1), (1, 1), (-1, 1):
        x, y = right * half[0], down * half[1]
        for _ in range(3):
            x = right * _height(curves[2 - right], y / half[1])
            y = down * _height(curves[1 + down], x / half[0])
        corners.append((x, y))
    return Outline(
        points_px, scale, np.array(corners) @ upright.T + centre, -np.array(curves)[:, 2], float(skew), bulge
    )


def _height(curve: np.ndarray, position: np.ndarray) -> np.ndarray:
    return curve[0] + position * (curve[1] + position * curve[2])


def _past_the_pixel(scan: np.ndarray, points: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """How far the edge lies beyond the centre of each of these outermost pixels, from the light of those near it."""
    steps = np.arange(-_EDGE_REACH, _EDGE_REACH + 2)
    x, y = (points[:, None] + steps[:, None] * outwards).clip(0, np.array(scan.shape[1::-1]) - 1).transpose(2, 0, 1)
    profile = scan[y, x].reshape(*x.shape, -1).astype(np.float32)
    profile -= profile[:, -1:]
    covered = np.einsum("nsc,nc->ns", profile, profile[:, 0]) / np.sum(profile[:, :1] ** 2, axis=2).clip(1)
    return (covered.sum(1) - _EDGE_REACH - 0.5).clip(-1.5, 2.5)


def _fit_side(position: np.ndarray, height: np.ndarray, straight: float, pixel: float, terms: int = 3) -> np.ndarray:
    """Least squares, again and again without the points that lie far off."""
    curve = np.zeros(terms)
    if len(position) < 4 * terms:
        curve[0] = straight
        return curve
    powers, curve[0] = np.vander(position, terms, increasing=True), np.median(height)
    for _ in range(_FIT_ROUNDS):
        miss = np.abs(height - powers @ curve)
        near = miss <= max(3.5 * np.partition(miss, len(miss) // 2)[len(miss) // 2], pixel / 2)
        curve = np.linalg.solve(powers[near].T @ powers[near] + 1e-9 * np.eye(terms), powers[near].T @ height[near])
    return curve


def _less_waves(position: np.ndarray, bulge: np.ndarray, pixel: float) -> np.ndarray:
    """A lens does not bend a side into quite a parabola. What is left of that is no chip."""
    some = slice(None, None, len(position) // _FIT_POINTS + 1)
    waves = np.polynomial.polynomial.polyval(position, _fit_side(position[some], bulge[some], 0, 2 * pixel, terms=5))
    most = _MOST_WAVE * len(position) * pixel
    return bulge - waves.clip(-most, most)
