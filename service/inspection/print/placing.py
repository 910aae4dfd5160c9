"""Finding where in a design a part was cut from, in any quarter turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.block_means import block_means
from service.inspection.part.light import Light
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part
from service.inspection.print.aligning import landmarks
from service.inspection.print.index import Index, Lead
from service.inspection.print.pattern import Pattern, from_cells
from service.inspection.print.warp import Warp, affine_between

_DOUBTFUL, _NEAR_CELLS = (0.35, 0.85), 12  # likenesses
_SQUARE, _MOST_STRETCH = 1.02, 1.6  # of one side against the other, from pixels that are not square


def corners_of(part: Part) -> np.ndarray:
    """In its own pixels, clockwise from the top left."""
    return part.outline.corners_px - part.origin if part.outline else UNIT_SQUARE * part.pixels.shape[1::-1] - 0.5


def sides_of(part: Part) -> np.ndarray:
    """Across and along, in square pixels of the same area as its own."""
    return _sides(corners_of(part), part)


def mean_sides(corners: np.ndarray) -> np.ndarray:
    """The mean length of each pair of opposite sides."""
    return np.hypot(*(corners[[1, 2, 3, 0]] - corners).T).reshape(2, 2).sum(0) / 2


def _sides(corners: np.ndarray, part: Part) -> np.ndarray:
    return mean_sides(corners * (part.outline.scale / np.sqrt(part.outline.scale.prod()) if part.outline else 1))


def _ways_up(part: Part) -> list[tuple[int, np.ndarray]]:
    """The quarter turns, each with the corners in their order then. A hexagon or its like has its own turns besides."""
    corners, outline = corners_of(part), part.outline
    ways = [(turns, corners[(np.arange(4) + turns) % 4]) for turns in range(4)]
    if not (outline and outline.shape) or outline.shape.is_curved or not (count := len(outline.vertices)) % 4:
        return ways
    middle = (outline.vertices.mean(0) - part.origin * outline.scale) @ (1, 1j)
    return [
        (turns, np.column_stack([turned.real, turned.imag]) / outline.scale)
        for turns, each in ways[: 4 if count % 2 else 2]
        for turn in np.exp(2j * np.pi * np.arange(count) / count)
        for turned in [(each * outline.scale @ (1, 1j) - middle) * turn + middle]
    ]


def _sizes(own: np.ndarray, tile_px: np.ndarray, has_scale: bool) -> list[np.ndarray]:
    """That a part with these sides may have in the design. With no scale, a square tile may look oblong."""
    sizes = sorted((tile_px, tile_px[::-1]), key=lambda size: _stretch(size, own))
    is_doubtful = not has_scale and _SQUARE < _stretch(*sizes) < _MOST_STRETCH
    return sizes if is_doubtful else sizes[:1]


def _stretch(one: np.ndarray, other: np.ndarray) -> float:
    ratio = float(one[0] * other[1] / (one[1] * other[0]))
    return max(ratio, 1 / ratio)


@dataclass(frozen=True, slots=True)
class Pose:
    """One way to stand a part upright."""

    turns: int
    size: np.ndarray  # upright, in pixels
    affine: np.ndarray  # from the part's pixels to upright ones
    pattern: Pattern  # upright


@dataclass(frozen=True, slots=True)
class Look:
    """What a part is placed by."""

    size: np.ndarray  # of its pixels
    pattern: Pattern  # as it lies in the scan
    points: np.ndarray  # at which it is aligned
    poses: list[Pose]

    @classmethod
    def at(cls, part: Part, tile_px: np.ndarray, light: Light) -> Look:
        """`tile_px` is a tile's width and height in the design. A part that fills the frame keeps its own size."""
        cell, half = light.cell_px, light.cell_px // 2
        halves = light.taken_from(block_means(part.grey, half, half), part.origin, half)
        pattern = Pattern.of(np.maximum(halves, 0), block_means(part.flat_face, half, half) == 255)
        to_px, poses = from_cells(cell), []
        has_scale = bool(part.outline and (part.outline.scale != 1).any())
        for turns, corners in _ways_up(part):
            own = _sides(corners, part)
            for size in _sizes(own, tile_px, has_scale) if part.outline else [own]:
                upright = UNIT_SQUARE * size - 0.5
                to_own = affine_between(*((each - to_px[:, 2]) / cell for each in (upright, corners)))
                cells = tuple(np.maximum(size // cell, 1).astype(int).tolist())
                poses.append(Pose(turns, size, affine_between(corners, upright), pattern.seen_through(to_own, cells)))
        return cls(np.array(part.pixels.shape[1::-1]), pattern, landmarks(halves, pattern, cell), poses)


@dataclass(frozen=True, slots=True)
class Place:
    """Where a part lies in a design, and how well it matches there."""

    sheet: int
    turns: int
    warp: Warp  # from the part's pixels to the sheet's
    likeness: float  # of the two patterns, up to 1
    overlap: float  # the share of the part that the sheet holds

    @property
    def merit(self) -> float:
        """By which places are ranked. A close likeness counts for more than a large overlap."""
        return self.overlap * self.likeness**4


def place_at(look: Look, pose: Pose, lead: Lead, sheets: Sequence[Pattern], cell_px: int) -> Place:
    """Along a lone straight vein the votes are spread out, so a doubtful offset is sought again near by."""
    sheet, size, offset = sheets[lead.sheet], np.array(pose.pattern.cells.shape[1::-1]), lead.offset

    def there(corner: np.ndarray, more: int = 0) -> Pattern:
        return sheet.seen_through(np.column_stack([np.eye(2), corner]), tuple((size + more).tolist()))

    likeness = pose.pattern.likeness(there(offset))
    if lead.votes and _DOUBTFUL[0] < likeness[0] < _DOUBTFUL[1]:
        corner = offset.round() - _NEAR_CELLS
        products = cv2.matchTemplate(there(corner, 2 * _NEAR_CELLS).values, pose.pattern.values, cv2.TM_CCORR)
        best = corner + cv2.minMaxLoc(products)[3]
        if (better := pose.pattern.likeness(there(best)))[0] > likeness[0]:
            offset, likeness = best, better
    moved = pose.affine + np.column_stack([np.zeros((2, 2)), offset * cell_px])
    return Place(lead.sheet, pose.turns, Warp.affine(look.size, moved), *likeness)


def leads_for(look: Look, index: Index, most: int, **budget: int) -> Iterator[tuple[Pose, Lead]]:
    """Those with the most votes first."""
    found = [(pose, lead) for pose in look.poses for lead in index.leads(pose.pattern, most, **budget)]
    yield from sorted(found, key=lambda each: -each[1].votes)[:most]
