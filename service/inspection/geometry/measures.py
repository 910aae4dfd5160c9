"""How a part's outline departs from a whole one of its shape."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from service.inspection.finder import USUAL_SIDE_MM
from service.inspection.geometry.iso import FROM_CORNER_MM, Dimensions, dimensions
from service.inspection.part.bumps import DUST_PX
from service.inspection.part.holes import Holes
from service.inspection.part.outline import Outline
from service.inspection.part.shape import beyond

_CORNER_REACH = 1.05  # times as far as a rounding with a corner's gap would reach, what is missing is the corner's
_HOLLOW_FROM_PX = 12  # a corner with such a gap is a curve or a cut, which may itself be chipped
_UNKNOWN_ASPECT = 0.12
_SIDE_END_PX = 0.5  # how well the end of a side is known


@dataclass(frozen=True, slots=True)
class Damage:
    """How far a part's outline falls short at each corner, and departs from each side."""

    corners: np.ndarray  # (k, 2): none for a curved outline
    gaps: np.ndarray  # (k,): from where each corner should be to the nearest of the part
    at_corner: np.ndarray  # (k, n) bool: the outline's points that belong to each corner
    edge: np.ndarray  # (n,): how far each point lies off its side, inwards or outwards; at a corner, in a hollow


def damage(outline: Outline, rounding: float = 0) -> Damage:
    """`rounding` is the gap that a good part has at each corner."""
    corners = outline.vertices[: 0 if outline.shape and outline.shape.is_curved else None]
    points = outline.points_px * outline.scale
    away = np.hypot(points[:, 0] - corners[:, :1], points[:, 1] - corners[:, 1:])
    gaps = away.min(1)
    along = np.array([side.along for side in outline.fitted])[: len(corners)]
    turns = np.arccos((along * np.roll(along, 1, axis=0)).sum(1).clip(-1, 0.9))
    at_corner = away <= (_CORNER_REACH * gaps / np.tan(turns / 4))[:, None]
    bump = cv2.erode(outline.bulge[None], np.ones((1, DUST_PX), np.uint8))[0]
    edge = np.maximum(-outline.bulge, bump).clip(0)
    if rounding:  # dirt may hide the middle of a rounded corner, and leave its ends
        rounded = (away <= (_CORNER_REACH * rounding / np.tan(turns / 4))[:, None]).any(0)
        edge[rounded] = np.maximum(edge[rounded] - rounding, 0)
    for gap, near in zip(gaps, at_corner, strict=True):
        edge[near] = 0
        if gap > _HOLLOW_FROM_PX * outline.scale.max():
            hull = cv2.convexHull(np.vstack([points[near], corners.mean(0)]).astype(np.float32))[:, 0]
            edge[near] = np.maximum(-beyond(points[near], hull) - outline.scale.max(), 0)
    return Damage(corners, gaps, at_corner, edge)


@dataclass(frozen=True, slots=True)
class Form:
    """What is wrong with an outline other than its size and its chips. The arrays are by side, from the leading one."""

    lean: float = 0
    bows: np.ndarray = field(default_factory=lambda: np.zeros(4))
    corners: np.ndarray = field(default_factory=lambda: np.zeros(4))  # rectangularity
    unsure: float = 0  # pixels that are not known to be square make a skewed rectangle lean
    dimensions: Dimensions | None = None
    lever: np.ndarray | float = 0  # what a square that rests on a short side makes of the pixel grid, by corner

    @classmethod
    def true(cls) -> Form:
        return cls()

    @classmethod
    def usual(cls, forms: list[Form]) -> Form:
        """The good parts' own is that of the camera's mounting and its lens."""
        bows, corners = np.median([(form.bows, form.corners) for form in forms], axis=0)
        return cls(float(np.median([form.lean for form in forms])), bows, corners)

    def by_side(self, other: Form) -> tuple[np.ndarray, np.ndarray]:
        """The other's errors in straightness and in rectangularity."""
        return np.abs(other.bows - self.bows), np.maximum(
            np.abs(other.corners - self.corners) - other.unsure - other.lever, 0
        )

    def lean_error(self, other: Form) -> float:
        return max(abs(other.lean - self.lean) - other.unsure, 0)

    def errors_of(self, other: Form) -> tuple[float, float, float]:
        """In squareness, straightness and rectangularity."""
        bows, corners = self.by_side(other)
        return self.lean_error(other), float(bows.max()), float(corners.max())


def form_of(outline: Outline, to_scale: bool) -> Form:
    unsure = 0 if to_scale else _UNKNOWN_ASPECT * 2 * abs(outline.skew) * outline.size.max()
    if outline.shape:
        return Form(outline.lean, np.full(4, outline.misfit), unsure=unsure)
    found = dimensions(outline, FROM_CORNER_MM * (1 if to_scale else outline.size.min() / USUAL_SIDE_MM))
    lever = _SIDE_END_PX * outline.scale.max() * np.maximum(found.lengths / found.lengths[[3, 0, 1, 2]] - 1, 0)
    return Form(outline.lean, outline.bows, found.rectangularity, unsure, found, lever)


def expected_size(outline: Outline, size: tuple[float, float], either_way_round: bool) -> np.ndarray:
    """Across and along the belt, for a part that lies as this one does."""
    turned = either_way_round and (outline.size[0] > outline.size[1]) != (size[0] > size[1])
    return np.array(size[::-1] if turned else size)


def size_errors(outline: Outline, size: np.ndarray) -> np.ndarray:
    """Of the worse of the two widths, and of the two lengths."""
    errors = outline.sides.reshape(2, 2) - size
    return errors[np.abs(errors).argmax(0), [0, 1]]


def hole_errors(holes: Holes, outline: Outline) -> np.ndarray:
    """(n, 2): the errors in place and in diameter of the wanted holes that were found."""
    there = holes.match >= 0
    error = holes.found[holes.match[there]] - holes.wanted[there]
    return np.column_stack([np.linalg.norm(error[:, :2] * outline.size, axis=1), np.abs(error[:, 2])])
