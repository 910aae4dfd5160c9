"""Where the part lies, to within a few pixels: the convex polygon that the scan's straight edges support best."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.polygon import best_polygon, reach_needed
from kernels.straight_edges import strongest_lines, support
from service.inspection.part.edge_points import EdgePoints
from service.inspection.part.laying import lay_outline
from service.inspection.part.shape import beyond

RIGHT_ANGLES = np.array([np.pi / 2])

_LINES, _LINES_OF_A_POLYGON, _LEAST_VOTES = 28, 20, 0.8
_MAY_BE_A_PART = 0.3  # unlikeness to the ground
_LEADING, _HELD_CELLS = 3, 4  # lines from whose ends others are tried, and how long those must be
_PERIMETER_COST, _CORNER_COST = 0.08, 1.5  # against the support of one cell, which is at most 1
_AREA_WORTH = 0.15  # of a cell that is wholly unlike the ground, on the same scale
_TURN_WITHIN = np.radians(9)
_ANY_TURN = np.radians([14, 150])
_SMALLEST_PART = 0.02  # of the scan
SECOND_PART = 0.05  # of the first: anything smaller is dirt
_OUTLINE_SHOWS, _LEAST_UNLIKE = 0.45, 0.1  # the least share of its length, and the least unlikeness to the ground
_RUNS_ON = 0.6  # of a side's support, which its line has all the way to the border
_SAME_SIZE_CELLS = 3
_SAME_COLOUR = 0.15  # of the brightest channel

NO_PART = "no part was found on the conveyor; if one is there, check the lamp and the recipe"
RUNS_OFF = "the part runs off the edge of the scan"
SIDE_BY_SIDE = "two parts lie side by side"
IN_PIECES = "the scan holds more than one part, or a part in pieces"


class NotWhole(Exception):
    """The scan does not hold exactly one whole part."""


@dataclass(frozen=True, slots=True)
class _Polygon:
    """In cells. Side k runs from corner k to the next, clockwise."""

    corners: np.ndarray
    shows: float  # the share of its outline that has an edge
    unlike_ground: float  # the mean of its cells, from -1 to 1
    cut_off: bool  # by the scan's border

    @property
    def area(self) -> float:
        return cv2.contourArea(self.corners.astype(np.float32))

    @property
    def is_closed(self) -> bool:
        """Whether it is a shape, or the piece of one that is in the scan, and not some lines that happen to cross."""
        return self.shows > _OUTLINE_SHOWS and self.unlike_ground > _LEAST_UNLIKE


@dataclass(frozen=True, slots=True)
class ExpectedPart:
    """What a good part looks like."""

    outline: np.ndarray  # convex and clockwise about its middle, in the recipe's unit
    colour: np.ndarray


def locate(
    edges: EdgePoints, scale: np.ndarray, turns: np.ndarray | None, taught: ExpectedPart | None = None
) -> np.ndarray:
    """The part's corners in the scan, clockwise. It turns by one of `turns` at each, or by any if that is None.

    Raises NotWhole.
    """
    cell = edges.cell_px * scale
    part = _best_polygon(edges, edges.points, edges.unlike_ground, cell, turns)
    if taught and not (part and part.is_closed and not part.cut_off and _same_size(part, taught, cell)):
        part = _as_taught(edges, taught, scale) or part
    if part is None or part.shows < _OUTLINE_SHOWS or part.area < _SMALLEST_PART * 4 * edges.half.prod():
        raise NotWhole(NO_PART)
    if part.cut_off:
        raise NotWhole(RUNS_OFF)
    if not part.is_closed:
        raise NotWhole(NO_PART)
    rest = np.where(edges.mask(part.corners), np.float32(-1), edges.unlike_ground)
    if np.count_nonzero(cv2.erode(rest, np.ones((3, 3), np.uint8)) > _MAY_BE_A_PART) > SECOND_PART * part.area / 2:
        outside = edges.points[:, beyond(edges.points[:2].T, part.corners) > 2].copy()
        other = _best_polygon(edges, outside, rest, cell, turns)
        if other and other.is_closed and other.area > SECOND_PART * part.area and _alike(edges, part, other):
            across, along = np.abs(other.corners.mean(0) - part.corners.mean(0))
            if beyond(other.corners.mean(0)[None], part.corners)[0] > 0:
                raise NotWhole(SIDE_BY_SIDE if across > along else IN_PIECES)
    return edges.to_scan(part.corners)


def _same_size(part: _Polygon, taught: ExpectedPart, cell: np.ndarray) -> bool:
    own, theirs = (
        sorted(cv2.minAreaRect(each.astype(np.float32))[1]) for each in (part.corners * cell, taught.outline)
    )
    return max(abs(own[0] - theirs[0]), abs(own[1] - theirs[1])) < _SAME_SIZE_CELLS * max(cell.tolist())


def _as_taught(edges: EdgePoints, taught: ExpectedPart, scale: np.ndarray) -> _Polygon | None:
    """Dirt can outweigh a narrow part's edges, and rails or rollers may have its colour."""
    lines = strongest_lines(edges.points, reach_needed(edges.unlike_ground), _LINES, _LEAST_VOTES)
    if not len(lines):
        return None
    corners = lay_outline(edges, _stretched(lines[:, 0], edges.cell_px * scale), taught.outline, taught.colour, scale)
    return None if corners is None else _Polygon(corners, 1, 1, cut_off=False)


def _best_polygon(
    edges: EdgePoints, points: np.ndarray, area: np.ndarray, cell: np.ndarray, turns: np.ndarray | None
) -> _Polygon | None:
    """From the strongest lines, each facing both ways."""
    radius = reach_needed(area)
    found = strongest_lines(points, radius, _LINES if turns is None else _LINES_OF_A_POLYGON, _LEAST_VOTES)
    along, stretches = support(points, radius, found)
    lines = np.column_stack([found, stretches.mean(1)])
    extra = np.empty((0, 3)) if turns is None else _round_the_ends(found[:_LEADING], stretches, turns, cell)
    lines = np.vstack([lines, lines * [1, -1, -1] + [np.pi, 0, 0], extra])
    along = np.vstack([along, along[:, ::-1], support(points, radius, extra[:, :2])[0]])
    order = np.argsort(lines[:, 0], kind="stable")
    lines, along = lines[order], along[order]

    wanted = [_ANY_TURN] if turns is None else turns[:, None] + [-_TURN_WITHIN, _TURN_WITHIN]
    lines = np.column_stack([lines, _stretched(lines[:, 0], cell)])
    sides = best_polygon(lines, along, np.clip(wanted, *_ANY_TURN), _AREA_WORTH * area, _PERIMETER_COST, _CORNER_COST)
    if not len(sides):
        return None

    own = lines[sides, :2].tolist()
    corners = [_crossing(own[k - 1], line) for k, line in enumerate(own)]
    shown, length, exits = 0, 0, []
    for k, (angle, distance) in enumerate(own):
        cos, sin, votes = math.cos(angle), math.sin(angle), along[sides[k]]
        start, end = (int(y * cos - x * sin + radius + 1) for x, y in (corners[k], corners[(k + 1) % len(own)]))
        shown, length = shown + int(np.count_nonzero(votes[start:end])), length + end - start
        exits.append(_exits(edges.half, angle, distance, votes, start, end))
    polygon = np.array(corners)
    cut_off = bool((np.abs(polygon) > edges.half + 1).any())
    for k in range(len(own)):
        one, other = exits[k - 2][1], exits[k][0]
        if one and other:  # streaks of dirt run on too, but with ground between them
            x, y = np.rint(np.linspace(one, other, 20) + edges.half).clip(0, 2 * edges.half).astype(int).T
            cut_off |= bool(area[y, x].mean() > 0)
    return _Polygon(polygon, shown / length, cv2.mean(area, edges.mask(polygon))[0], cut_off)


def _crossing(one: list[float], other: list[float]) -> tuple[float, float]:
    (a, p), (b, q) = one, other
    return (p * math.sin(b) - q * math.sin(a)) / math.sin(b - a), (q * math.cos(a) - p * math.cos(b)) / math.sin(b - a)


def _exits(
    half: np.ndarray, angle: float, distance: float, votes: np.ndarray, start: int, end: int
) -> list[tuple[float, float] | None]:
    """Where a side's line leaves the picture, before it and after it, if its edge runs on all that way."""
    cos, sin, radius = math.cos(angle), math.sin(angle), len(votes) // 2
    spans = [
        sorted((sign * (reach - 0.2) - middle) / (way or 1e-9) for sign in (-1, 1))
        for reach, middle, way in zip(half.tolist(), (distance * cos, distance * sin), (-sin, cos), strict=True)
    ]
    ends = max(spans[0][0], spans[1][0]), min(spans[0][1], spans[1][1])
    first, last = (min(max(round(place), -radius), radius) + radius for place in ends)
    exits: list[tuple[float, float] | None] = []
    for place, past in (first, votes[first : max(start, first + 1)]), (last, votes[min(end, last) : last + 1]):
        runs_on = votes[place] > 0 and min(votes[place], past.mean()) > _RUNS_ON * votes[start:end].mean()
        along = place - radius
        exits.append((distance * cos - along * sin, distance * sin + along * cos) if runs_on else None)
    return exits


def _round_the_ends(found: np.ndarray, stretches: np.ndarray, turns: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The sides that would come before and after these stretches. A short or faint one has too few votes itself."""
    angle, distance, places = found[:, 0, None, None, None], found[:, 1, None, None, None], stretches[: len(found)]
    places, facing, way = places[:, None, :, None], np.array([1, -1])[:, None, None], np.array([-1, 1])[:, None]
    x, y = distance * np.cos(angle) - places * np.sin(angle), distance * np.sin(angle) + places * np.cos(angle)
    own = _stretched(angle, cell) + np.pi * (facing < 0)
    normal = _stretched(own + facing * way * turns, 1 / cell) % (2 * np.pi)
    cos, sin = np.cos(normal), np.sin(normal)
    return np.stack([normal, x * cos + y * sin, y * cos - x * sin + _HELD_CELLS * facing * way], axis=-1).reshape(-1, 3)


def _stretched(normals: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The angles of these normals once the picture has been stretched, across and along."""
    return np.arctan2(np.sin(normals) / by[1], np.cos(normals) / by[0])


def _alike(edges: EdgePoints, *polygons: _Polygon) -> bool:
    one, other = (edges.colour_within(edges.to_scan(each.corners)) for each in polygons)
    return bool(np.abs(one - other).max() < _SAME_COLOUR * one.max())
