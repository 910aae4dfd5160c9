"""The edges in a small copy of a scan, weighed by how likely each is to be a part's and not the conveyor's."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from kernels.edge_votes import edge_votes
from kernels.small_copy import TAPS, small_copy, unlike_ground
from service.inspection.part.shape import beyond

_CELLS = 116  # along the side of a square scan
_FRAME = 2  # cells round the small copy that hold the scan's outermost pixels, so that the thinnest margin shows
_FAINTEST = 10  # gradient, as Sobel's filter gives it: a step of 2.5 grey levels
_RAIL_WITHIN, _RAIL_SHOWS = 0.15, 0.7  # of the scan's width, and of its length
_ROLLER_STEP, _LEAST_SWINGS = 20, 4  # grey levels from gap to steel; changes between the two, where a part makes 2
_SAME_ROLLERS = 0.5
_STANDS_OUT = 0.3
_DIRT_VOTE, _DIRT_POINTS = 0.22, 3  # a small drip gets less than a third of a vote
_SLANT = 0.7


@dataclass(frozen=True, slots=True)
class EdgePoints:
    """The points of a scan at which an edge may lie.

    Places are in cells of the small copy, from its centre.
    """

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
        return np.sort(cells, axis=0, kind="stable")[len(cells) // 2] * np.ones(3)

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
    sizes, pixel = scan.shape[1::-1], scale.tolist()
    cell = math.sqrt(math.prod(sizes) * math.prod(pixel)) / _CELLS
    cell_px = np.array([min(max(round(cell / each), 1), size // 8) for each, size in zip(pixel, sizes, strict=True)])
    small = small_copy(scan, _taps(len(scan), int(cell_px[1])), _taps(scan.shape[1], int(cell_px[0])))
    across, along = (
        cv2.Sobel(small, cv2.CV_16S, *way, borderType=cv2.BORDER_REPLICATE).reshape(small.shape)
        for way in ((1, 0), (0, 1))
    )
    edges = cv2.Canny(across, along, _FAINTEST, _FAINTEST, L2gradient=True)
    rails, bed = _rails(edges, small[..., 0], along[..., 0])
    colours, unlike = unlike_ground(small, bed)
    parting = cv2.morphologyEx(cv2.medianBlur(unlike, 3), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    points, half = edge_votes(edges, across, along, parting, rails, bed), (np.array(edges.shape[::-1]) - 1) / 2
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
        steel = [  # a rail is lighter than the gaps between rollers, and stays so beside them
            light[light[:, end] <= light[:, end].min() + _ROLLER_STEP / 2, first : first + 2].mean(0).max()
            - light[:, end].min()
            for end, first in ((left, left - 4), (right, right + 3))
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
