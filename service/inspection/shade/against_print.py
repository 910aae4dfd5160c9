"""A part's shade as its difference from what this very cut should look like, so that a dark cut is no dark tile."""

import cv2
import numpy as np

from kernels.cielab import lab_from_rgb
from kernels.tones import equal_shares
from service.inspection.part.colour_map import CELLS, lab_slopes
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import INSET, Part
from service.inspection.print.placing import corners_of
from service.inspection.print.warp import affine_between
from service.inspection.shade.features import Eigenspace, part_moments
from service.inspection.shade.summary import SLICES, grain_of, summary_of, tones_of

MOST_UNKNOWN = 0.75  # of a part, for its shade to be judged against the design

_BINS = 3 * 255 + 1
_MOST_DELTA_E = 12  # of a cell, so that one dark spot is no band


def summarise(part: Part, window: int, space: Eigenspace) -> tuple[np.ndarray, np.ndarray]:
    """A summary whose tones are differences, and the CIELAB that was expected of each tone.

    Tones are equal shares of the face, by how light the design is.
    """
    blocks = part.blocks
    bins = (cv2.transform(blocks.expected, np.ones((1, 3))).astype(np.intp) + 1) * blocks.known
    planes = (*cv2.split(blocks.seen), *cv2.split(blocks.expected))
    sums = np.array([np.bincount(bins.ravel(), each, _BINS + 1)[1:] for each in (*map(np.ravel, planes), None)]).T
    seen, expected = (tones_of(lab_from_rgb(each, part.encoding)) for each in np.hsplit(equal_shares(sums, SLICES), 2))
    return summary_of(seen - expected, grain_of(part_moments(part.levelled, window), space)), expected


def difference_cells(part: Part) -> np.ndarray:
    """(CELLS, CELLS, 3), upright: the CIELAB by which the part departs from its design, less the mean of that."""
    blocks = part.blocks
    weight = blocks.known.astype(np.float32)
    usual = np.array(cv2.mean(blocks.expected, blocks.known.view(np.uint8))[:3])
    expected = cv2.transform(blocks.expected, np.column_stack([np.diag(part.tones[:, 0]), part.tones[:, 1]]))
    difference = cv2.transform(
        cv2.subtract(blocks.seen, expected, mask=blocks.known.view(np.uint8)), lab_slopes(usual, part.encoding)
    )
    side = 3 * CELLS
    upright = (UNIT_SQUARE - INSET) / (1 - 2 * INSET) * side - 0.5
    to_blocks = affine_between(upright, (corners_of(part) + 0.5) / blocks.step_px - 0.5)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    both = cv2.warpAffine(cv2.merge([*cv2.split(difference), weight]), to_blocks, (side, side), flags=flags)
    both = cv2.resize(both, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    cells = (both[..., :3] / np.maximum(both[..., 3:], 0.25)).clip(-_MOST_DELTA_E, _MOST_DELTA_E)
    return cells - cells.mean((0, 1))
