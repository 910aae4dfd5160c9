"""The plain faults, which any working recipe catches, and how each is put into the scan of a good part."""

from dataclasses import dataclass
from itertools import cycle, islice

import cv2
import numpy as np

from config.recipe import Header, PlainFault
from kernels.cielab import lab_from_rgb, rgb_from_lab
from service.inspection.part.belt import border
from service.inspection.part.outline import Outline

Random = np.random.Generator

CONTRAST = 0.5  # of the light, that a crack or a spot takes away
CRACK_WIDTH_PX, SPOT_PX = 2, 8
SHADE_DELTA_E = 3.0

_CRACK_SHARE, _SHORTEST_CRACK_PX = 0.1, 16  # of the part's shorter side
_CHIP_MM, _CORNER_MM = (4, 10), 8
_SIZE_SHARE, _LEAST_SIZE_PX = 0.02, 4
_SMALL_PART_MM = 100  # on a narrower part, chips and corners shrink with it
_LEAST_PX_PER_MM = 1.5  # at which they are drawn once shrunk, or with no scale: less would be lost in the pixel grid
_USUAL_SIDE_MM = 300  # that a part with no scale is taken to have
_LENS_PX = 0.7  # no lens gives a fault sharp edges
_MOST_MARKS = 16  # in one scan
_MARKS_APART_PX = 96  # so that none helps another to be seen
_OVERSAMPLING = 4


@dataclass(frozen=True, slots=True)
class FaultSizes:
    """The plain faults for one product. A chip and a corner are in the recipe's unit of length."""

    crack_px: float
    chip: tuple[float, float]  # depth and length
    corner: float  # along each side
    size_share: float
    unit: str

    @classmethod
    def of(cls, header: Header, sides: np.ndarray) -> "FaultSizes":
        """`sides` is the part's width and length, in the recipe's unit."""
        side, pixel = float(sides.min()), max(header.scale)
        if header.mm_per_px:
            millimetre = min(max(side / _SMALL_PART_MM, _LEAST_PX_PER_MM * pixel), 1)
        else:
            millimetre = max(side / _USUAL_SIDE_MM, _LEAST_PX_PER_MM)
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


def marks(rng: Random, fault: PlainFault, sizes: FaultSizes, corners_px: np.ndarray) -> list[np.ndarray]:
    """Cracks or spots, anywhere on the face that has these corners, each as a polygon in the scan's pixels."""
    length = sizes.crack_px if fault == "crack" else SPOT_PX
    sides = corners_px[[1, 3]] - corners_px[0]
    inset = np.minimum((length / 2 + 3) / np.linalg.norm(sides, axis=1), 0.5)
    middles: list[np.ndarray] = []
    for middle in corners_px[0] + rng.uniform(inset, 1 - inset, (_MOST_MARKS, 2)) @ sides:
        if all(np.linalg.norm(middle - other) > length + _MARKS_APART_PX for other in middles):
            middles.append(middle)
    if fault == "spot":
        return [middle + SPOT_PX / 2 * _arc(2 * np.pi) for middle in middles]
    angles = rng.uniform(0, 180) + 180 * np.arange(len(middles)) / len(middles)
    return [
        cv2.boxPoints((tuple(middle), (length, CRACK_WIDTH_PX), angle))
        for middle, angle in zip(middles, angles.tolist(), strict=True)
    ]


def breakages(rng: Random, fault: PlainFault, sizes: FaultSizes, outline: Outline) -> list[np.ndarray]:
    """A chip in each side, or each corner cut off, as polygons in the scan's pixels. They reach out over the belt."""
    polygons, edge, overhang = [], outline.points_px * outline.scale, 3 * outline.scale.max()
    for corner, following in zip(outline.corners, np.roll(outline.corners, -1, axis=0), strict=True):
        along = (following - corner) / np.linalg.norm(following - corner)
        axes = np.array([along, [-along[1], along[0]]])  # along the side, and inwards
        if fault == "corner":
            leg = sizes.corner + overhang
            polygon = corner + np.array([[-overhang, -overhang], [leg, -overhang], [-overhang, leg]]) @ axes
        else:
            on_the_chord = corner + rng.uniform(0.2, 0.8) * (following - corner)
            middle = edge[np.linalg.norm(edge - on_the_chord, axis=1).argmin()]  # a lens bends the side
            depth, length = sizes.chip
            shape = np.vstack([_arc(np.pi) * (length / 2, depth), [[-length / 2, -overhang], [length / 2, -overhang]]])
            polygon = middle + shape @ axes
        polygons.append(polygon / outline.scale)
    return polygons


def _arc(radians: float) -> np.ndarray:
    angles = np.linspace(0, radians, 25)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def painted(scan: np.ndarray, fault: PlainFault, polygons: list[np.ndarray]) -> np.ndarray:
    """A copy, in which marks darken the face and breakages show the belt."""
    scan, belt = scan.copy(), np.median(border(scan), axis=0)
    for polygon in polygons:
        start = np.maximum(polygon.min(0).astype(int) - 4, 0)
        stop = polygon.max(0).astype(int) + 5
        window = scan[start[1] : stop[1], start[0] : stop[0]]
        fine = np.zeros(np.multiply(window.shape[:2], _OVERSAMPLING), np.float32)
        cover = _cover(fine, (polygon - start + 0.5) * _OVERSAMPLING - 0.5, window.shape[1::-1])
        cover = cover if scan.ndim == 2 else cover[..., None]
        under = window * (1 - CONTRAST) if fault in ("crack", "spot") else belt
        window[:] = window + (under - window) * cover + 0.5
    return scan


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
