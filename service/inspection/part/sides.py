"""A part's sides, to a fraction of a pixel. A side may bow, as a lens bends it, and a chip or dirt does not move it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kernels.side_edges import END_PX, fit_curve, steps, trace
from service.inspection.part.edge_points import EdgePoints
from service.inspection.part.ground import Ground

_RAYS, _LEAST_RAYS = 40, 10  # across each side, and of those that must find its edge
_PLACES = np.linspace(-0.92, 0.92, _RAYS)  # corners may be rounded
_FAINTEST = 0.25  # of the evidence of the clearer rays
MOST_WAVE = 0.002  # of a side's length
_SHARP_TURN = 0.5  # the sine of the turn from which two sides cross cleanly
_FIRST_REACH_CELLS, _REACH_CELLS, _SECOND_REACH_PX = 1.2, 3, 8
_BORDER_REACH_PX = END_PX + 2
_RUSTIC_PX = 0.6  # roughness, beyond which a side has waves of its own
_CLEAR, _SMOOTH_PX = 14, 0.3  # evidence, and roughness
_OFF_PX, _OFF_SHARE = 1, 0.002  # from the taught size, beyond which a side gets a second look
_FAINTER = 0.65  # of the evidence for another side
_AS_CLEAR = 0.7  # of a side's evidence, at which one in the taught place is believed instead


@dataclass(frozen=True, slots=True)
class Side:
    """One side of a part, as it was fitted.

    A parabola over a line, in the scan's pixels. A place on it runs from about -1 to 1, clockwise.
    """

    middle: np.ndarray  # of the line
    along: np.ndarray  # a unit vector
    half_px: float
    curve: np.ndarray  # how far outside the line it lies, lowest power first
    waves: np.ndarray  # the same for what a lens adds to a parabola
    roughness_px: float  # the median distance of its edge from it
    evidence: float  # for it: about 2 for an edge of ten grey levels, and 25 for one of 150

    @property
    def normal(self) -> np.ndarray:
        return np.array([self.along[1], -self.along[0]])

    @property
    def is_rustic(self) -> bool:
        return self.roughness_px > _RUSTIC_PX

    @property
    def is_beyond_doubt(self) -> bool:
        return self.evidence > _CLEAR and self.roughness_px < _SMOOTH_PX

    def at(self, places: np.ndarray, outwards: np.ndarray | float = 0) -> np.ndarray:
        """(n, 2)."""
        return np.stack(self.point(places, outwards), axis=-1)

    def point(self, place: Any, outwards: Any = 0) -> tuple[Any, Any]:
        """The x and y at a place, or at an array of them."""
        (x, y), (dx, dy), (constant, linear, bend) = self.middle.tolist(), self.along.tolist(), self.curve.tolist()
        along, height = place * self.half_px, constant + place * (linear + place * bend) + outwards
        return x + along * dx + height * dy, y + along * dy - height * dx

    def pixel(self, scale: np.ndarray) -> float:
        """The length of a step of one pixel across it."""
        return 1 / math.hypot(self.along[1] / scale[0], self.along[0] / scale[1])

    def place_of(self, points: np.ndarray) -> np.ndarray:
        return (points - self.middle) @ self.along / self.half_px

    def wave(self, places: np.ndarray) -> np.ndarray:
        most = 2 * MOST_WAVE * self.half_px
        return np.polyval(self.waves[::-1], places).clip(-most, most)


def fit_sides(
    scan: np.ndarray,
    corners: np.ndarray,
    edges: EdgePoints,
    ground: Ground,
    scale: np.ndarray,
    size: tuple[float, float] | None,
) -> list[Side]:
    """Those of the part that has roughly these corners. `size` is the taught one, if it is a rectangle."""
    ground_steps, reach = ground.steps(edges.rails_px(scan.shape[1])), int(_REACH_CELLS * edges.cell_px.max()) + 6
    fit = partial(_fit_side, scan, ground_steps, edges.colours)
    lines = list(zip(corners, np.roll(corners, -1, axis=0), strict=True))
    sides = [fit(ends, int(_FIRST_REACH_CELLS * edges.cell_px.max()) + 3) for ends in lines]
    for k, side in enumerate(sides):
        if not side.is_beyond_doubt:
            sides[k] = max(fit(lines[k], reach), side, key=lambda each: each.evidence)
    clearest = max(side.evidence for side in sides)
    for k, side in enumerate(sides):
        if side.evidence < _FAINTER * clearest and not side.is_beyond_doubt:
            wider = fit(lines[k], 2 * reach)  # it may be a tray's edge or a shadow's, with the part's beyond reach
            sides[k] = wider if _FAINTER * wider.evidence > side.evidence else side
    for _ in range(2 if size else 0):
        assert size is not None
        if all(side.is_beyond_doubt for side in sides):
            break
        vertices = vertices_of(sides)
        second_looks = [
            (fit(ends, _SECOND_REACH_PX), k)
            for k, ends in _as_taught(vertices * scale, size, scale)
            if not _cuts_off_a_piece(edges, sides[k], vertices[[k, k - 3]], ends)
        ]
        ratios = [side.evidence / sides[k].evidence for side, k in second_looks]
        if max(ratios, default=0) < _AS_CLEAR:
            break
        side, k = second_looks[int(np.argmax(ratios))]
        sides[k] = side
    return sides


def moved_out(scan: np.ndarray, sides: list[Side], by_px: list[float], edges: EdgePoints, ground: Ground) -> list[Side]:
    """Each fitted again, so much further out."""
    moved = [replace(side, middle=side.middle + out * side.normal) for side, out in zip(sides, by_px, strict=True)]
    corners, ground_steps = vertices_of(moved), ground.steps(edges.rails_px(scan.shape[1]))
    return [
        _fit_side(scan, ground_steps, edges.colours, corners[[k, (k + 1) % len(sides)]], _BORDER_REACH_PX)
        if by_px[k]
        else side
        for k, side in enumerate(sides)
    ]


def _cuts_off_a_piece(edges: EdgePoints, side: Side, old_ends: np.ndarray, new_ends: np.ndarray) -> bool:
    """Whether more than ground would be left outside, as of a second part that lies in line with the first."""
    inwards = (old_ends - new_ends).mean(0) @ side.normal
    return (
        inwards > _REACH_CELLS * edges.cell_px.max()
        and edges.unlikeness_within(np.vstack([old_ends, new_ends[::-1]])) > 0
    )


def _as_taught(corners: np.ndarray, size: tuple[float, float], scale: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """For each side that is not where the opposite one and the taught size would put it, that place in pixels.

    Beside a faint edge, a vein or a streak of dirt may have been taken for it.
    """
    lengths = np.linalg.norm(corners - corners[[1, 2, 3, 0]], axis=1)
    across, along = lengths[::2].mean(), lengths[1::2].mean()
    width, length = min(
        size, size[::-1], key=lambda way: min(abs(way[0] - across), abs(way[1] - along)) + 0.1 * abs(way[0] - across)
    )
    for k in range(4):
        distance = width if k % 2 else length
        if (
            max(abs(lengths[k - 1] - distance), abs(lengths[k - 3] - distance))
            > _OFF_PX * scale.max() + _OFF_SHARE * distance
        ):
            opposite = corners[[k - 1, k - 2]]
            x, y = (opposite[1] - opposite[0]) / lengths[k - 2]
            yield k, (opposite + distance * np.array([y, -x])) / scale


def _fit_side(
    scan: np.ndarray,
    ground_steps: tuple[np.ndarray, np.ndarray],
    colours: np.ndarray,
    ends: Iterable[np.ndarray],
    reach: int,
) -> Side:
    """The side that lies within `reach` pixels of the line between these two ends."""
    start, end = ends
    half = math.dist(start, end) / 2
    middle, along = (start + end) / 2, (end - start) / 2 / half
    middles = middle + _PLACES[:, None] * (along * half)
    planes = steps(scan, middles, along[::-1] * [1, -1], reach, ground_steps, colours)
    curve, worth, heights, evidence = trace(planes, _PLACES, int(MOST_WAVE * half))
    seen = evidence >= _FAINTEST * np.sort(evidence)[-_LEAST_RAYS]
    places, heights = _PLACES[seen], heights[seen]
    curve = fit_curve(places, heights, curve)[0]
    waves, roughness = fit_curve(places, heights, np.array([*curve, 0, 0]))
    waves[:3] -= curve
    return Side(middle, along, half, curve, waves, roughness, max(worth, 1e-6))


def vertices_of(sides: list[Side]) -> np.ndarray:
    """Where each side begins."""
    return np.array([_corner_of(sides[k - 1], side) for k, side in enumerate(sides)])


def _corner_of(before: Side, after: Side) -> tuple[float, float]:
    """Where two sides meet. Those of a curved outline run into each other, and meet where their lines do."""
    (ax, ay), (bx, by), last, first = before.along.tolist(), after.along.tolist(), 1.0, -1.0
    sine = ax * by - ay * bx
    for _ in range(3):
        (x, y), (other_x, other_y) = before.point(last), after.point(first)
        if sine < _SHARP_TURN:
            break
        last += ((other_x - x) * by - (other_y - y) * bx) / before.half_px / sine
        first += ((other_x - x) * ay - (other_y - y) * ax) / after.half_px / sine
    return (x + other_x) / 2, (y + other_y) / 2
