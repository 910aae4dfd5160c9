"""The plain faults, which any working recipe catches, and how each is put into the scan of a good part."""

from dataclasses import dataclass
from itertools import cycle, islice

import cv2
import numpy as np

from config.recipe import Header, PlainFault
from kernels.cielab import lab_from_rgb, rgb_from_lab
from service.inspection.finder import LEAST_PX_PER_MM, USUAL_SIDE_MM
from service.inspection.part.ground import Ground
from service.inspection.part.outline import Outline
from service.inspection.part.shape import beyond

Random = np.random.Generator

CONTRAST = 0.5  # of the light, that a crack or a spot takes away
CRACK_WIDTH_PX, SPOT_PX = 2, 8
SHADE_DELTA_E = 3.0

_CRACK_SHARE, _SHORTEST_CRACK_PX = 0.1, 16  # of the part's shorter side
_CHIP_MM, _CORNER_MM = (4, 10), 8
_SIZE_SHARE, _LEAST_SIZE_PX = 0.02, 4
_SMALL_PART_MM = 100  # on a smaller part, chips and corners shrink with it
_LENS_PX = 0.7  # no lens gives a fault sharp edges
_MOST_MARKS = 16  # in one scan
_MARKS_APART_PX = 96  # so that none helps another to be seen
_OVERSAMPLING = 4
_OVERHANG_PX = 4  # by which a breakage reaches out over the ground
_MOST_GRAIN = 6  # grey levels: more is no grain of the ground, but dirt or an edge


@dataclass(frozen=True, slots=True)
class Breakage:
    """A chip or a broken corner that is to be painted into a scan.

    In the scan's pixels.
    """

    polygon: np.ndarray
    behind: np.ndarray  # a point on the ground just outside it
    outwards: np.ndarray


@dataclass(frozen=True, slots=True)
class FaultSizes:
    """The plain faults for one product. A chip and a corner are in the recipe's unit of length."""

    crack_px: float
    chip: tuple[float, float]  # depth and length
    corner: float  # along each side
    size_share: float
    unit: str

    @classmethod
    def of(cls, header: Header, sides: np.ndarray) -> FaultSizes:
        """`sides` is the part's width and length, in the recipe's unit."""
        side, pixel = float(sides.min()), max(header.scale)
        if header.mm_per_px:
            millimetre = min(max(float(np.sqrt(sides.prod())) / _SMALL_PART_MM, LEAST_PX_PER_MM * pixel), 1)
        else:
            millimetre = max(side / USUAL_SIDE_MM, LEAST_PX_PER_MM)
        return cls(
            max(_CRACK_SHARE * side / pixel, _SHORTEST_CRACK_PX),
            (_CHIP_MM[0] * millimetre, _CHIP_MM[1] * millimetre),
            _CORNER_MM * millimetre,
            max(_SIZE_SHARE, _LEAST_SIZE_PX * pixel / side),
            "mm" if header.mm_per_px else "px",
        )

    def words(self, fault: PlainFault) -> str:
        return {
            "crack": f"a crack of {CRACK_WIDTH_PX} × {self.crack_px:.0f} px at {CONTRAST:.0%} contrast",
            "spot": f"a spot of {SPOT_PX} px at {CONTRAST:.0%} contrast",
            "edge chip": f"an edge chip of {self.chip[0]:.3g} × {self.chip[1]:.3g} {self.unit}",
            "corner": f"a broken corner of {self.corner:.3g} {self.unit}",
            "size": f"a size {self.size_share:.0%} off",
            "shade": f"a shade {SHADE_DELTA_E:g} ΔE beyond the good parts",
        }[fault]


def marks(
    rng: Random, fault: PlainFault, sizes: FaultSizes, corners_px: np.ndarray, outline: Outline | None
) -> list[np.ndarray]:
    """Cracks or spots, anywhere on the face that has these corners, each as a polygon in the scan's pixels."""
    length = sizes.crack_px if fault == "crack" else SPOT_PX
    sides = corners_px[[1, 3]] - corners_px[0]
    inset = np.minimum((length / 2 + 3) / np.linalg.norm(sides, axis=1), 0.5)
    middles: list[np.ndarray] = []
    for middle in corners_px[0] + rng.uniform(inset, 1 - inset, (_MOST_MARKS, 2)) @ sides:
        if outline and outline.shape and beyond(middle[None], outline.vertices / outline.scale)[0] > -length / 2 - 3:
            continue
        if all(np.linalg.norm(middle - other) > length + _MARKS_APART_PX for other in middles):
            middles.append(middle)
    if fault == "spot":
        return [middle + SPOT_PX / 2 * _arc(2 * np.pi) for middle in middles]
    angles = rng.uniform(0, 180) + 180 * np.arange(len(middles)) / len(middles)
    return [
        cv2.boxPoints((tuple(middle), (length, CRACK_WIDTH_PX), angle))
        for middle, angle in zip(middles, angles.tolist(), strict=True)
    ]


def breakages(rng: Random, fault: PlainFault, sizes: FaultSizes, outline: Outline) -> list[Breakage]:
    """A chip in each side, or each corner cut off. They reach out over the ground. A curved outline has only chips."""
    found, edge, overhang = [], outline.points_px * outline.scale, _OVERHANG_PX * outline.scale.max()
    corners, is_curved = outline.vertices, bool(outline.shape and outline.shape.is_curved)
    for k in range(0, len(corners), 3 if is_curved else 1):
        corner, sides = corners[k], corners[[(k + 1) % len(corners), k - 1]] - corners[k]
        along, back = sides / np.linalg.norm(sides, axis=1, keepdims=True)
        if fault == "corner" and not is_curved:
            inwards = (along + back) / np.linalg.norm(along + back)
            # As deep as one of a rectangle, whatever its angle, and past any rounding.
            rounded = np.linalg.norm(edge - corner, axis=1).min() + 0.75 * sizes.chip[0]
            leg = (max(sizes.corner / np.sqrt(2), rounded) + 2 * overhang) / (along @ inwards)
            polygon = corner - 2 * overhang * inwards + leg * np.array([[0, 0], along, back])
            behind = corner - 1.5 * overhang * inwards
        else:
            on_the_chord = corner + rng.uniform(0.2, 0.8) * sides[0]
            middle = edge[np.linalg.norm(edge - on_the_chord, axis=1).argmin()]  # a lens bends the side
            (depth, length), inwards = sizes.chip, np.array([-along[1], along[0]])
            shape = np.vstack([_arc(np.pi) * (length / 2, depth), [[-length / 2, -overhang], [length / 2, -overhang]]])
            polygon, behind = middle + shape @ [along, inwards], middle - 1.1 * overhang * inwards
        outwards = -inwards / outline.scale
        found.append(Breakage(polygon / outline.scale, behind / outline.scale, outwards / np.linalg.norm(outwards)))
    return found


def _arc(radians: float) -> np.ndarray:
    angles = np.linspace(0, radians, 25)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def marked(scan: np.ndarray, polygons: list[np.ndarray]) -> np.ndarray:
    """A copy, in which these cracks or spots darken the face."""
    scan = scan.copy()
    for polygon in polygons:
        window, _, cover = _under(scan, polygon)
        window[:] = window * (1 - CONTRAST * cover) + 0.5
    return scan


def broken(scan: np.ndarray, found: list[Breakage], ground: Ground) -> np.ndarray:
    """A copy, in which each shows the ground beside it, with the conveyor's belts and rollers run on straight."""
    copy, last = scan.copy(), np.array(scan.shape[1::-1]) - 1
    for each in found:
        window, (left, top), cover = _under(copy, each.polygon)
        here = np.dstack(np.meshgrid(left + np.arange(window.shape[1]), top + np.arange(len(window))))
        depth = np.maximum((each.behind - here) @ each.outwards, 0)[..., None]
        there, further = (np.rint(here + times * depth * each.outwards).astype(int).clip(0, last) for times in (1, 2))
        one, other = ground.at(*here.transpose(2, 0, 1)) - ground.at(*there.transpose(2, 0, 1))
        change = np.median([one, other, 0 * one], axis=0)  # what both guesses have
        grain = (scan[further[..., 1], further[..., 0]] - _mean_round(scan, further)).clip(-_MOST_GRAIN, _MOST_GRAIN)
        under = _mean_round(scan, there) + grain + (change if scan.ndim == 3 else change[..., 0])
        window[:] = np.clip(window + (under - window) * cover + 0.5, 0, 255)
    return copy


def _mean_round(scan: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of the nine pixels at each x and y."""
    x, y = places.clip(1, np.array(scan.shape[1::-1]) - 2).transpose(2, 0, 1)
    return np.mean([scan[y + down, x + across] for down in (-1, 0, 1) for across in (-1, 0, 1)], axis=0)


def _under(scan: np.ndarray, polygon: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window of the scan round a polygon, where it starts, and how much of each of its pixels is covered."""
    start = np.maximum(polygon.min(0).astype(int) - 4, 0)
    stop = polygon.max(0).astype(int) + 5
    window = scan[start[1] : stop[1], start[0] : stop[0]]
    fine = np.zeros(np.multiply(window.shape[:2], _OVERSAMPLING), np.float32)
    cover = _cover(fine, (polygon - start + 0.5) * _OVERSAMPLING - 0.5, window.shape[1::-1])
    return window, start, cover if scan.ndim == 2 else cover[..., None]


def _cover(fine: np.ndarray, polygon: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The share of each pixel under a polygon, which is drawn on the finer grid."""
    points = np.rint(polygon * 16).astype(np.int32)
    cv2.fillPoly(fine, [points], [1], shift=4)
    cv2.polylines(fine, [points], True, [0.5], shift=4)  # fillPoly counts its outline as wholly inside
    return cv2.GaussianBlur(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), (0, 0), _LENS_PX)


def resized(scan: np.ndarray, sizes: FaultSizes, number: int) -> np.ndarray:
    """Narrower, shorter, wider and longer by turns."""
    change = 1 + sizes.size_share * (1 if number % 4 >= 2 else -1)
    return cv2.resize(scan, None, fx=1 if number % 2 else change, fy=change if number % 2 else 1)


def shade_directions(rng: Random, count: int) -> np.ndarray:
    """Unit vectors in CIELAB. Every other one lies along an axis, since lightness is where prints vary most."""
    directions = rng.normal(size=(count, 3))
    directions[::2] = list(islice(cycle([*np.eye(3), *-np.eye(3)]), len(directions[::2])))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def reshaded(
    scan: np.ndarray, part_mask: np.ndarray, colour: np.ndarray, shift: np.ndarray, encoding: str
) -> np.ndarray:
    """A copy in which the part, whose mean is the CIELAB `colour`, has moved by `shift` in all its tones."""
    mean, table = np.maximum(rgb_from_lab(colour, encoding), 1), np.empty((256, 3))
    for channel in range(3):
        tones = np.arange(256)[:, None] * mean / mean[channel]
        table[:, channel] = rgb_from_lab(lab_from_rgb(tones, encoding) + shift, encoding)[:, channel]
    return cv2.copyTo(cv2.LUT(scan, table.round().astype(np.uint8)[None]), part_mask, scan.copy())
