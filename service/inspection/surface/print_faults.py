"""The faults of an inkjet print: a nozzle's line along the whole tile, and names for what the networks have found."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kernels.block_means import block_means
from kernels.levelling import BLACK, LEVEL
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part
from service.inspection.print.placing import corners_of, sides_of
from service.inspection.print.warp import affine_between
from service.verdict import Defect

LEAST_NOZZLE_PERCENT = 1.2

_STRETCHES = 5  # of the tile's length, in most of which a nozzle's line must show
_FLANKS = 2, 5  # pairs of pixels from a line's middle, at which the print beside it is read
_RIM_PAIRS = 3
_OWN_COLOUR = 0.45  # of a mark's strongest change, by which its channels differ if it is of one ink
_LEAST_DROP_PX = 6  # a smaller mark has too few pixels to tell its colour by
_WIPED = 0.35  # of the print's detail that a smear has lost
_SHIFTED = 0.12  # of what is left on a tile, that the print's slopes explain if an ink is out of register


@dataclass(frozen=True, slots=True)
class NozzleLine:
    percent: float  # of the light in one channel, over two pixels
    shares: np.ndarray  # (2, 2): opposite corners, as shares of the part


def strongest_line(part: Part) -> NozzleLine:
    """Of those that run through the tile, parallel to a side. A step between two heads is no line."""
    size = np.maximum(sides_of(part) // 2, 4 * max(_FLANKS)).astype(int)
    to_pairs = affine_between(UNIT_SQUARE * size - 0.5, (corners_of(part) - 0.5) / 2)
    rim, flags = _RIM_PAIRS + part.bevel_px // 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pairs = block_means(part.levelled.pixels, 2, 2)
    if part.outline and part.outline.shape:
        pairs[block_means(part.flat_face, 2, 2) < 255] = LEVEL
    upright = np.atleast_3d(cv2.warpAffine(pairs, to_pairs, tuple(size.tolist()), flags=flags)[rim:-rim, rim:-rim])
    found = []
    for axis in 0, 1:
        stretches = np.array_split(upright, _STRETCHES, axis)
        profiles = np.array([cv2.reduce(each, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F) for each in stretches])
        ridges = _ridges(profiles.reshape(_STRETCHES, -1, upright.shape[2]))
        shares = np.array([[0.0, 0], [1, 1]])
        shares[:, axis] = (ridges.argmax() + rim + max(_FLANKS) + np.array([-0.5, 1.5])) / size[axis]
        found.append(NozzleLine(100 * float(ridges.max()) / (LEVEL + BLACK), shares))
    return max(found, key=lambda line: line.percent)


def _ridges(profiles: np.ndarray) -> np.ndarray:
    """From (stretches, places, channels): how far each inner place stands out from both its flanks."""
    reach, best = max(_FLANKS), []
    for flank in _FLANKS:
        before, after = (profiles - np.roll(profiles, step, 1) for step in (flank, -flank))
        for ridge in np.minimum(before, after), -np.maximum(before, after):
            near = np.maximum(ridge, np.maximum(np.roll(ridge, 1, 1), np.roll(ridge, -1, 1)))  # the print may lie askew
            best.append(np.sort(near + 0.01 * ridge, axis=0)[_STRETCHES // 2 - 1].max(1))
    return np.max(best, axis=0)[reach:-reach].clip(0)


def named(defect: Defect, part: Part) -> Defect:
    """A smear has lost the print's detail, and an ink drop is a round mark with a colour of its own."""
    assert part.printed is not None
    x, y, width, height = defect.box
    left, top = x - part.origin[0], y - part.origin[1]
    box = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
    step = max(width, height) // 128 + 1
    change = np.atleast_3d(part.levelled.pixels[box][::step, ::step]).astype(np.float32) - LEVEL
    expected = part.printed.expected[box][::step, ::step].astype(np.float32)
    if min(width, height) > 12:
        light = np.log(expected[..., 1] + BLACK)
        detail = (light - cv2.blur(light, (15, 15))) * expected[..., 3] / 255 * (LEVEL + BLACK)
        lost = -float(np.vdot(detail, change.mean(2)))
        if lost > _WIPED * np.vdot(detail, detail) and lost > 0.4 * np.linalg.norm(detail) * np.linalg.norm(
            change.mean(2)
        ):
            return replace(defect, name="smear")
    mean = change.mean((0, 1))
    is_round = defect.kind != "line" and min(width, height) >= _LEAST_DROP_PX
    if is_round and mean.min() < 0 and np.ptp(mean) > _OWN_COLOUR * np.abs(mean).max() > 1:
        return replace(defect, name="ink drop")
    return defect


def is_out_of_register(part: Part) -> bool:
    """Whether what is left of the print follows the slopes of its colours, all over the tile."""
    blocks = part.blocks
    known = cv2.erode(blocks.known.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    if known.sum() < 1000:
        return False
    own = blocks.expected * part.tones[:, 0] + part.tones[:, 1]
    light, seen = (np.log(np.maximum(each, 0) + BLACK).astype(np.float32) for each in (own, blocks.seen))
    left = seen - light
    left = (left - cv2.blur(left, (7, 7)))[known]
    slopes = np.dstack([cv2.Sobel(light, cv2.CV_32F, 1 - axis, axis) for axis in (0, 1)])[known]
    explained = slopes @ np.linalg.lstsq(slopes, left, 1e-3)[0]
    return bool(np.square(explained).sum() > _SHIFTED * np.square(left).sum())
