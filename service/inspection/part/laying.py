"""Where a part of the taught outline and colour lies, for a scan whose straight edges alone do not show it."""

import cv2
import numpy as np

from service.inspection.part.edge_points import EdgePoints
from service.inspection.part.shape import sides_of

_SAME_TURN = np.radians(1.5)
_MOST_TURNS = 10
_BAND_CELLS = 1.5, 3  # to either side of the outline, where the face and the ground are compared
_CLEAR_CONTRAST = 0.35  # between them, out of 2
_LEAST_VOTE, _EDGE_SHOWS = 0.1, 0.6  # the second is a share of a side
_NOISE = 6  # grey levels


def lay_outline(
    edges: EdgePoints, normals: np.ndarray, outline: np.ndarray, colour: np.ndarray, scale: np.ndarray
) -> np.ndarray | None:
    """Its corners, in cells, if there is a place where each side parts the face's colour from the ground's.

    outline: clockwise about its middle, in the recipe's unit. One of its sides faces one of the angles `normals`.
    """
    likeness, cell = _like_the_face(edges, colour), edges.cell_px * scale
    thin = np.zeros(likeness.shape, np.float32)
    thin[*np.rint(edges.points[1::-1] + edges.half[::-1, None]).astype(int)] = edges.points[3]
    votes = cv2.dilate(thin, np.ones((2, 2), np.uint8))
    best, corners = -np.inf, outline
    for turn in _turns(normals, outline):
        turned = outline @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) / cell
        reach = np.ceil(np.abs(turned).max(0) + _BAND_CELLS[1]).astype(int)
        inside = cv2.fillConvexPoly(
            np.zeros(2 * reach[::-1] + 1, np.float32), np.rint((turned + reach) * 16).astype(np.int32), [1], shift=4
        )
        wider, narrower = (change(inside, np.ones((5, 5), np.uint8)) for change in (cv2.dilate, cv2.erode))
        rim = inside - cv2.erode(inside, np.ones((3, 3), np.uint8))
        worth = cv2.filter2D(likeness, -1, (2 * inside - wider - narrower) / 4, borderType=cv2.BORDER_REPLICATE)
        worth = worth + cv2.filter2D(votes, -1, rim, borderType=cv2.BORDER_CONSTANT)
        _, most, _, place = cv2.minMaxLoc(worth / rim.sum())
        if most > best:
            best, corners = most, turned + place
    if corners.min() < 0 or (corners > 2 * edges.half).any() or not _has_every_side(likeness, votes, corners):
        return None
    return corners - edges.half


def _like_the_face(edges: EdgePoints, colour: np.ndarray) -> np.ndarray:
    """For each cell, from -1 for the colour at an end of its row or column to 1 for the face's."""
    small = edges.small.astype(np.float32)
    mean = np.full(small.shape[2], 1 / small.shape[2], np.float32)
    ends = small[:1], small[-1:], *(small[:, column, None] for column in edges.bed)
    from_ground = np.min([np.abs(small - end) @ mean for end in ends], axis=0)
    from_face = np.abs(small - colour[: len(mean)].astype(np.float32)) @ mean
    return (from_ground - from_face) / (from_ground + from_face + _NOISE)


def _turns(normals: np.ndarray, outline: np.ndarray) -> list[float]:
    """Those that lay its longest side along a line. One that leaves the outline as another does is left out."""
    lengths = np.linalg.norm(np.roll(outline, -1, axis=0) - outline, axis=1)
    x, y = sides_of(outline)[0][lengths.argmax()]
    places, turns = outline @ [1, 1j], list[float]()
    for turn in (np.add.outer(normals, [0, np.pi]).ravel() - np.arctan2(y, x)).tolist():
        apart = (np.abs(places[:, None] * np.exp(1j * (turn - other)) - places).min(1).max() for other in turns)
        if all(each > _SAME_TURN * np.abs(places).max() for each in apart):
            turns.append(turn)
        if len(turns) == _MOST_TURNS:
            break
    return turns


def _has_every_side(likeness: np.ndarray, votes: np.ndarray, corners: np.ndarray) -> bool:
    """Each must be more like the face within than without: clearly, or else with an edge along most of it."""
    along = np.linspace(0.1, 0.9, 16)[:, None, None]
    places, normals = corners + along * (np.roll(corners, -1, axis=0) - corners), sides_of(corners)[0]

    def read(plane: np.ndarray, outwards: tuple[float, ...]) -> np.ndarray:
        """(outwards, places, sides)."""
        cells = np.rint(places + np.multiply.outer(outwards, normals)[:, None]).astype(int)
        return plane[cells[..., 1].clip(0, len(plane) - 1), cells[..., 0].clip(0, plane.shape[1] - 1)]

    near, far = _BAND_CELLS
    contrast = (read(likeness, (-near, -far)) - read(likeness, (near, far))).mean((0, 1))
    shows = (read(votes, (-1, 0, 1)).max(0) > _LEAST_VOTE).mean(0)
    seen = (contrast > _CLEAR_CONTRAST) | ((contrast > 0) & (shows > _EDGE_SHOWS))
    return bool(seen.all() and contrast.mean() > _CLEAR_CONTRAST)
