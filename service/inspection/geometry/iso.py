"""A rectangle's sides and corners as ISO 10545-2 measures them: at 5 mm from each corner, and against a true square."""

from dataclasses import dataclass

import numpy as np

from service.inspection.part.outline import Outline

FROM_CORNER_MM = 5


@dataclass(frozen=True, slots=True)
class Dimensions:
    """A tile's sides and corners, as ISO 10545-2 measures them.

    Each is (4,): for the leading, right, trailing and left side, and for the corner at which that side begins.

    Outwards is positive.
    """

    lengths: np.ndarray  # between the two sides that it joins, 5 mm in from it
    straightness: np.ndarray  # of its middle, from the line through its points 5 mm from the corners
    rectangularity: np.ndarray  # of its far point, from a square that rests on the side before


def dimensions(outline: Outline, inset: float) -> Dimensions:
    """`inset` is 5 mm, in the outline's unit."""
    points = np.empty((4, 3, 2))
    for k, (side, length) in enumerate(zip(outline.fitted, outline.sides, strict=True)):
        first, last = side.place_of(outline.corners_px[[k, (k + 1) % 4]])
        share = min(inset / length, 0.25)
        points[k] = side.at(first + (last - first) * np.array([share, 0.5, 1 - share])) * outline.scale
    near, middle, far = points.transpose(1, 0, 2)
    along = (far - near) / np.linalg.norm(far - near, axis=1, keepdims=True)
    before, after = [3, 0, 1, 2], [1, 2, 3, 0]
    return Dimensions(
        np.linalg.norm(near[after] - far[before], axis=1),
        ((middle - near) * along[:, ::-1] * [1, -1]).sum(1),
        ((far - near) * along[before]).sum(1),
    )
