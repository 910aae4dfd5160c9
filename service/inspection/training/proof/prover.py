"""Tries a recipe, through `inspect`, on good parts into which plain faults have been put."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import cv2
import numpy as np

from config.checks import SHADE_CHECK
from config.recipe import PlainFault
from kernels.cielab import rgb_from_lab
from service.inspection.check import Track
from service.inspection.finder import find_part
from service.inspection.focus import defocused
from service.inspection.grading import Grading
from service.inspection.inspect import inspect
from service.inspection.limits import robust_spread
from service.inspection.part.colour_map import colour_map
from service.inspection.part.ground import Ground
from service.inspection.part.outline import UNIT_SQUARE, Outline
from service.inspection.part.part import box_round
from service.inspection.recipe import Recipe
from service.inspection.training.proof import faults
from service.inspection.training.proof.proof import MOST_MISSED, Proof, Trial
from service.verdict import Judgement, boxes_meet

# Faults of each kind that are tried: the first number if all are caught, and else the second, to be sure of the share.
_TRIALS: dict[PlainFault, tuple[int, int]] = {
    "crack": (60, 200),
    "spot": (60, 200),
    "edge chip": (40, 160),
    "corner": (40, 160),
    "size": (16, 60),
    "shade": (24, 60),
}
_BLURRED_TRIALS = 20, 40
_BLURS_PX = 0.7, 1.0, 1.5, 2.5
_LEAST_BLUR_PX = 0.5  # is within what one lens varies by
_SAME_PLACE_PX = 12
_GROUND_PX = 10  # outside a part, where the ground is read
_SHADE_REACH = 2.5  # standard deviations: a taught part that lies further out does not count as a good one
_MOST_DIRECTIONS = 120


@dataclass(frozen=True, slots=True)
class GoodPart:
    """A part to put faults into. `recipe` is the one that is to judge it."""

    scan: Callable[[], np.ndarray]
    recipe: Recipe
    judgement: Judgement  # with no fault in it


@dataclass(frozen=True, slots=True)
class _Specimen:
    good: GoodPart
    outline: Outline | None
    corners_px: np.ndarray
    colour: np.ndarray  # its mean, in CIELAB


class Prover:
    """Puts plain faults into good parts, and counts how many a recipe catches.

    Parts that `recipe` rejects as they are prove nothing, and are passed over. Grades and zones do not count,
    since they are the plant's choice and no blindness.
    """

    def __init__(self, recipe: Recipe, parts: Sequence[GoodPart]) -> None:
        self._recipe, self._rng = recipe, np.random.default_rng(0)
        self._faults = list(dict.fromkeys(fault for check in recipe.checks.values() for fault in check.plain_faults))
        self._specimens = [_specimen(part) for part in parts if part.judgement.passed and not part.judgement.defects]
        sides = [(each.corners_px[[1, 3]] - each.corners_px[0]) * recipe.header.scale for each in self._specimens]
        usual = np.median(np.sort(np.linalg.norm(sides, axis=2)), axis=0) if sides else np.full(2, 300.0)
        self._sizes = faults.FaultSizes.of(recipe.header, usual)

    @classmethod
    def of(cls, recipe: Recipe, scans: Iterable[Callable[[], np.ndarray]]) -> Prover:
        """For a recipe as it is stored, which has no models fitted without some of its parts."""
        return cls(recipe, [GoodPart(scan, recipe, inspect(scan(), recipe)) for scan in scans])

    def prove(self, track: Track = lambda items, _: iter(items)) -> Proof:
        return Proof({f: self._trial(f, *_TRIALS[f]) for f in track(self._faults, "Proving the recipe")})

    def most_blur_px(self, proof: Proof) -> float:
        """The greatest blur that was tried at which the cracks and spots that it caught in `proof` are still caught."""
        seen = [fault for fault in self._faults if fault in ("crack", "spot") and fault not in proof.missed]

        def holds(blur_px: float) -> bool:
            return not any(self._trial(fault, *_BLURRED_TRIALS, blur_px).failed for fault in seen)

        proven = _LEAST_BLUR_PX
        for blur_px in _BLURS_PX:
            if not holds(blur_px):
                between = (proven + blur_px) / 2
                return between if holds(between) else proven
            proven = blur_px
        return proven

    def _trial(self, fault: PlainFault, first: int, most: int, blur_px: float = 0) -> Trial:
        caught = tried = 0
        for hit in self._attempts(fault, blur_px):
            caught, tried = caught + hit, tried + 1
            if tried == most or caught == tried == first or tried - caught > MOST_MISSED * most:
                break
        return Trial(self._sizes.words(fault), caught, tried)

    def _attempts(self, fault: PlainFault, blur_px: float) -> Iterator[bool]:
        """Whether each fault in turn is caught, going round the parts."""
        order = self._rng.permutation(len(self._specimens))
        specimens = cycle([self._specimens[i] for i in order])
        if fault == "shade":
            yield from self._off_shade(specimens)
            return
        for number, specimen in enumerate(specimens):
            if fault == "size":
                yield not _judged(faults.resized(specimen.good.scan(), self._sizes, number), specimen, fault).passed
            else:
                yield from self._local(fault, specimen, blur_px)

    def _local(self, fault: PlainFault, specimen: _Specimen, blur_px: float) -> Iterator[bool]:
        """Several go into one scan, to save time. One that is not found in its place there is tried by itself."""
        scan, outline = specimen.good.scan(), specimen.outline
        if fault in ("crack", "spot"):
            polygons = faults.marks(self._rng, fault, self._sizes, specimen.corners_px, outline)

            def spoilt(which: slice) -> np.ndarray:
                return faults.marked(scan, polygons[which])
        else:
            assert outline is not None
            breakages = faults.breakages(self._rng, fault, self._sizes, outline)
            ground = Ground.outside(scan, outline.points_px.min(0) - _GROUND_PX, outline.points_px.max(0) + _GROUND_PX)
            polygons = [each.polygon for each in breakages]

            def spoilt(which: slice) -> np.ndarray:
                return faults.broken(scan, breakages[which], ground)

        def judged(which: slice) -> Judgement:
            return _judged(defocused(spoilt(which), blur_px) if blur_px else spoilt(which), specimen, fault)

        found = [defect.box for _, defect in judged(slice(None)).defects if defect.kind != "size"]
        for k, polygon in enumerate(polygons):
            yield (
                any(boxes_meet(box_round(polygon), box, _SAME_PLACE_PX) for box in found)
                or not judged(slice(k, k + 1)).passed
            )

    def _off_shade(self, specimens: Iterable[_Specimen]) -> Iterator[bool]:
        """A direction in which the colour would leave what a scan can hold is passed over."""
        encoding = self._recipe.header.encoding
        for direction, specimen in zip(faults.shade_directions(self._rng, _MOST_DIRECTIONS), specimens, strict=False):
            shift = direction * (self._furthest_shade(direction) + faults.SHADE_DELTA_E - specimen.colour @ direction)
            wanted = rgb_from_lab(specimen.colour + shift, encoding)
            if wanted.min() > 0 and wanted.max() < 255:
                scan = specimen.good.scan()
                mask = np.full(scan.shape[:2], 0 if specimen.outline else 1, np.uint8)
                if specimen.outline:
                    cv2.fillPoly(mask, [specimen.outline.points_px], [1])
                off_shade = faults.reshaded(scan, mask, specimen.colour, shift, encoding)
                yield not _judged(off_shade, specimen, "shade").passed

    def _furthest_shade(self, direction: np.ndarray) -> float:
        """Where the good parts' range ends. An off-shade part that teaching kept must not stretch it."""
        colours = np.array([each.colour for each in self._specimens]) @ direction
        shifts = np.array([each.good.judgement.checks[SHADE_CHECK].measures["shift"] for each in self._specimens])
        along = shifts @ direction
        reach = np.median(along) + _SHADE_REACH * robust_spread(along)
        return float(np.max(colours - np.maximum(along - reach, 0)))


def _specimen(good: GoodPart) -> _Specimen:
    part = find_part(good.scan(), good.recipe.header, good.recipe.finder)
    corners = part.outline.corners_px if part.outline else UNIT_SQUARE * (np.array(part.pixels.shape[1::-1]) - 1.0)
    return _Specimen(good, part.outline, corners, colour_map(part).mean)


def _judged(scan: np.ndarray, specimen: _Specimen, fault: PlainFault) -> Judgement:
    """By the checks that are there to find this fault."""
    recipe = specimen.good.recipe
    checks = {name: check for name, check in recipe.checks.items() if fault in check.plain_faults}
    return inspect(scan, replace(recipe, checks=checks, grading=Grading(), focus=None))
