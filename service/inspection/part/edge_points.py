"""The edges in a small copy of a scan, weighed by how likely each is to be a part's and not the conveyor's."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from kernels.small_copy import TAPS, small_copy, unlike_ground
from service.inspection.part.ground import shared_step
from service.inspection.part.shape import beyond

_CELLS = 116  # along the side of a square scan
_FRAME = 2  # cells round the small copy that hold the scan's outermost pixels, so that the thinnest margin shows
_SOBEL_GAIN = 4
_FAINTEST, _HALF_WEIGHT = 2.5, 8  # steps, in grey levels
_GROUND_VARIES = 0.4  # by this share of a step that it has at both ends of the scan
_RAIL_WITHIN, _RAIL_SHOWS = 0.15, 0.7  # of the scan's width, and of its length
_ROLLER_STEP, _LEAST_SWINGS = 20, 4  # grey levels from gap to steel; changes between the two, where a part makes 2
_SAME_ROLLERS = 0.5
_STANDS_OUT = 0.3
_DIRT_VOTE, _DIRT_POINTS = 0.22, 3  # a small drip gets less than _LEAST_WORTH
_SLANT = 0.7
_GROUND_VOTE, _LEAST_WORTH = 0.25, 0.35


@dataclass(frozen=True, slots=True)
class EdgePoints:
    """Places are in cells of the small copy, from its centre."""

    small: np.ndarray  # (rows, columns, channels)
    half: np.ndarray  # (2,): the place of its last cell
    cell_px: np.ndarray  # (2,): across and along
    colours: np.ndarray  # by COARSE_TONE, from -1 to 1: how rare each is at the scan's border
    unlike_ground: np.ndarray  # (rows, columns): that of each cell
    rails: np.ndarray  # (columns,) bool: at a rail's edge
    bed: tuple[int, int]  # the first and the last column between any rails
    # (4, n): x, y, the angle of the gradient in [0, π], and a vote from 0 to 1. That is higher for a clear step, which
    # the conveyor lacks, and at which the ground ends.
    points: np.ndarray

    def mask(self, corners: np.ndarray) -> np.ndarray:
        """Nonzero within a convex polygon of cells."""
        return cv2.fillConvexPoly(
            np.zeros(self.small.shape[:2], np.uint8), np.rint(corners + self.half).astype(np.int32), [1]
        )

    def colour_within(self, polygon_px: np.ndarray) -> np.ndarray:
        """(3,): the median."""
        cells = self.small[1::3, 1::3][self.mask(self.to_cells(polygon_px))[1::3, 1::3] > 0]
        return np.broadcast_to(np.sort(cells, axis=0, kind="stable")[len(cells) // 2], 3).astype(float)

    def unlikeness_within(self, polygon_px: np.ndarray) -> float:
        return cv2.mean(self.unlike_ground, self.mask(self.to_cells(polygon_px)))[0]

    def stands_out(self, polygon_px: np.ndarray) -> bool:
        """Whether what lies round this polygon is like the scan's border, and what lies within it is not."""
        mask = self.mask(self.to_cells(polygon_px))
        return cv2.mean(self.unlike_ground, mask)[0] > _STANDS_OUT and cv2.mean(self.unlike_ground, 1 - mask)[0] < 0

    def shows_dirt(self, polygon_px: np.ndarray, point_px: np.ndarray, radius_px: float) -> bool:
        """Whether anything lies on the ground round this polygon, other than near this point."""
        slanting = np.abs(np.sin(2 * self.points[2])) > _SLANT  # unlike the edges of belts, rails and rollers
        points = self.points[:2, slanting & (self.points[3] > _DIRT_VOTE)].T
        elsewhere = np.linalg.norm(self.to_scan(points) - point_px, axis=1) > radius_px + 2 * self.cell_px.max()
        return int(np.sum(elsewhere & (beyond(points, self.to_cells(polygon_px)) > 3))) >= _DIRT_POINTS

    def to_cells(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px + 0.5) / self.cell_px - 0.5 + _FRAME - self.half

    def rails_px(self, width: int) -> np.ndarray:
        """For each column of the scan, whether it is near a rail's edge."""
        return np.repeat(self.rails[_FRAME:], self.cell_px[0])[:width]

    def to_scan(self, cells: np.ndarray) -> np.ndarray:
        return (cells + self.half - _FRAME + 0.5) * self.cell_px - 0.5


def edge_points(scan: np.ndarray, scale: np.ndarray) -> EdgePoints:
    cell = np.sqrt(np.prod(scan.shape[:2]) * scale.prod()) / _CELLS
    cell_px = np.clip(np.rint(cell / scale), 1, np.array(scan.shape[1::-1]) // 8).astype(int)
    small = small_copy(scan, _taps(len(scan), int(cell_px[1])), _taps(scan.shape[1], int(cell_px[0])))
    across, along = (
        cv2.Sobel(small, cv2.CV_16S, *way, borderType=cv2.BORDER_REPLICATE).reshape(small.shape)
        for way in ((1, 0), (0, 1))
    )
    least, channels = _SOBEL_GAIN * _FAINTEST, small.shape[2]
    edges = cv2.Canny(across, along, least, least, L2gradient=True)
    places = np.flatnonzero(edges > 0)
    rows, columns = np.divmod(places, edges.shape[1])
    every = places * channels + np.arange(channels)[:, None]
    sizes = across.take(every).astype(np.float32) ** 2 + along.take(every).astype(np.float32) ** 2
    channel = np.where(sizes[0] >= sizes[-1], 0, channels - 1)
    channel[sizes[channels // 2] >= np.maximum(sizes[0], sizes[-1])] = channels // 2
    gx, gy = (plane.take(places * channels + channel).astype(np.float32) for plane in (across, along))

    # Belts and rails are the same at both ends of a column, and rollers at both ends of a row.
    rails, bed = _rails(edges, small[..., 0], along[..., 0])
    own_x = _unexplained(gx, shared_step(across[0], across[-1]), columns * channels + channel) * ~rails[columns]
    own_y = _unexplained(gy, shared_step(along[:, bed[0]], along[:, bed[1]]), rows * channels + channel)
    seen, own = _weight(np.sqrt(gx * gx + gy * gy)), _weight(np.sqrt(own_x * own_x + own_y * own_y))

    colours, unlike = unlike_ground(small, bed)
    parting = cv2.morphologyEx(cv2.medianBlur(unlike, 3), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    worth = _LEAST_WORTH + (1 - _LEAST_WORTH) * np.minimum(parting.take(places), 1)
    half, angles = (np.array(edges.shape[::-1]) - 1) / 2, np.arctan2(gy, gx)
    angles[angles < 0] += np.pi
    points = np.array([columns - half[0], rows - half[1], angles, np.maximum(own, _GROUND_VOTE * seen) * worth])
    return EdgePoints(small, half, cell_px, colours, unlike, rails, bed, points)


@lru_cache(64)
def _taps(size: int, cell: int) -> np.ndarray:
    """The rows or columns of the scan that each cell is read from."""
    inner = np.arange(size // cell)[:, None] * cell + (np.arange(TAPS) * 2 + 1) * cell // (2 * TAPS)
    outermost = np.tile(np.arange(TAPS) // 2, (_FRAME, 1))
    return np.vstack([outermost, inner, size - 1 - outermost])


def _rails(edges: np.ndarray, light: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Where rollers run between rails: the columns at a rail's edge, and the first and last that show the rollers.

    Other rails need no finding, since their step is the same in every row.
    """
    width, reach = edges.shape[1], int(_RAIL_WITHIN * edges.shape[1])
    counts = cv2.reduce(edges, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0] / 255
    rails = np.convolve(counts, np.ones(3), "same") > _RAIL_SHOWS * len(edges)
    rails[reach:-reach] = False
    if not rails.any():
        return rails, (0, width - 1)
    lefts = np.r_[0, np.flatnonzero(rails[:reach] > rails[1 : reach + 1]) + 2]
    rights = np.r_[width - 1, width - 3 - np.flatnonzero(rails[::-1][:reach] > rails[::-1][1 : reach + 1])]
    for left, right in product(lefts[::-1].tolist(), rights[::-1].tolist()):
        middle = slice(len(edges) // 5, -len(edges) // 5)  # where a part's own ends are not
        if not (
            _alike(*along[middle, [left, right]].T.astype(float))
            and _swings(light[:, left].astype(float)) >= _LEAST_SWINGS
        ):
            continue
        steel = [
            light[:, [end + way, end + way + way // 3]].mean(0).max() - light[:, end].min()
            for end, way in ((left, -3), (right, 3))
            if 3 < end < width - 4
        ]
        if min(steel, default=np.inf) > _ROLLER_STEP:
            rails[left:right] = False
            return rails, (left, right)
    return np.zeros(width, bool), (0, width - 1)


def _swings(light: np.ndarray) -> int:
    """How often it goes from near its darkest to its lighter half, or back."""
    shares = (light - light.min()) / max(np.ptp(light), _ROLLER_STEP)
    return int(np.count_nonzero(np.diff(shares[(shares < 0.15) | (shares > 0.5)] > 0.5)))


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(one @ other > _SAME_ROLLERS * max(one @ one, other @ other))


def _unexplained(steps: np.ndarray, ground: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`places` are in the flattened `ground`, which has a step for each column or row and each channel."""
    room = _GROUND_VARIES * cv2.dilate(np.abs(ground).astype(np.float32), np.ones((3, 1), np.uint8))
    return np.minimum(np.abs(steps), np.maximum(np.abs(steps - ground.take(places)) - room.take(places), 0))


def _weight(gradient: np.ndarray) -> np.ndarray:
    return gradient / (gradient + _SOBEL_GAIN * _HALF_WEIGHT)
