"""How a part's outline departs from a whole rectangle."""

from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.part.holes import Holes
from service.inspection.part.outline import Outline

_CORNER_REACH = 2.5  # times a corner's gap: within that, what is missing belongs to the corner and not to an edge
_DUST_PX = 15  # along the outline: anything narrower that sticks out is dust
_UNKNOWN_ASPECT = 0.12
_OBLONG = 1.15  # length over width, from which it is plain which way round a part lies


@dataclass(frozen=True, slots=True)
class Damage:
    gaps: np.ndarray  # (4,): from where each corner should be to the nearest of the part
    at_corner: np.ndarray  # (4, n) bool: the outline's points that belong to each corner
    edge: np.ndarray  # (n,): how far each other point lies off its side, inwards or outwards


def damage(outline: Outline) -> Damage:
    x, y = (outline.points_px * outline.scale).T
    away = np.hypot(x - outline.corners[:, :1], y - outline.corners[:, 1:])
    gaps = away.min(1)
    at_corner = away <= _CORNER_REACH * gaps[:, None]
    bump = cv2.erode(outline.bulge[None], np.ones((1, _DUST_PX), np.uint8))[0]
    return Damage(gaps, at_corner, np.where(at_corner.any(0), 0, np.maximum(-outline.bulge, bump).clip(0)))


def usual_size(outlines: list[Outline]) -> tuple[tuple[float, float], bool]:
    """Across and along the belt, as most of the parts lie, and whether some lie the other way round."""
    sizes = np.array([outline.size for outline in outlines])
    shorter, longer = np.median(np.sort(sizes), axis=0)
    broadside = sizes[:, 0] > sizes[:, 1]
    turned = (broadside != (broadside.mean() > 0.5)) & (longer > _OBLONG * shorter)
    width, length = np.median(np.where(turned[:, None], sizes[:, ::-1], sizes), axis=0).round(2).tolist()
    return (width, length), bool(turned.any())


def expected_size(outline: Outline, size: tuple[float, float], either_way_round: bool) -> np.ndarray:
    """Across and along the belt, for a part that lies as this one does."""
    turned = either_way_round and (outline.size[0] > outline.size[1]) != (size[0] > size[1])
    return np.array(size[::-1] if turned else size)


def size_errors(outline: Outline, size: np.ndarray) -> np.ndarray:
    """Of the worse of the two widths, and of the two lengths."""
    errors = outline.sides.reshape(2, 2) - size
    return errors[np.abs(errors).argmax(0), [0, 1]]


def lean_error(outline: Outline, usual: float, to_scale: bool) -> float:
    """Pixels that are not known to be square make a skewed rectangle lean, so that much is not counted."""
    unsure = 0 if to_scale else _UNKNOWN_ASPECT * 2 * abs(outline.skew) * outline.size[1]
    return max(abs(outline.lean - usual) - unsure, 0)


def hole_errors(holes: Holes, outline: Outline) -> np.ndarray:
    """(n, 2): the errors in place and in diameter of the wanted holes that were found."""
    there = holes.match >= 0
    error = holes.found[holes.match[there]] - holes.wanted[there]
    return np.column_stack([np.linalg.norm(error[:, :2] * outline.size, axis=1), np.abs(error[:, 2])])
