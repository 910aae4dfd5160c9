"""Taking a fixed print away, so that a crack across a vein is as plain as one on a blank tile.

The taught print is warped onto the scan. The scan itself is never resampled.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.check import Arrays, Lesson, evenly_spaced
from service.inspection.part.colour_map import colour_map
from service.inspection.part.outline import UNIT_SQUARE
from service.inspection.part.part import Part
from service.inspection.part.prints import learn_prints, mean_upright, recognise, signature
from service.inspection.surface.face import MIDDLE, to_log

_LEAST_EXAMPLES, _MOST_EXAMPLES = 4, 15  # of a print
_TRIMMED = 0.4  # of the examples at each pixel: so many may have the same defect there
_PATCHES = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8) if (x == 0.5) == (y == 0.5)])
_MATCHED = 0.3  # the correlation of a patch with the print; a blank patch has less, and its peak may lie anywhere
_MISS_STEPS = 16  # to a grey level, in which misses are held as bytes
_WORTHWHILE = 0.7  # of the pattern, at most, may be left
_BORDER_PX = 16  # round a taught print, since it slips on the tile


@dataclass(frozen=True, slots=True)
class Printed:
    """The print as it lies on one part. Both planes are uint8, of the part's size."""

    grey: np.ndarray
    trust: np.ndarray  # 255 where good parts follow the print closely; less along its sharp edges
    stretch: float = 1.0

    def residue(self, light: np.ndarray, mask: np.ndarray) -> None:
        """Leaves the logarithm of the light, less that of the print, about MIDDLE."""
        printed = to_log(self.grey)
        left = cv2.subtract(light.view(np.int16), printed.view(np.int16), printed.view(np.int16))
        left -= round(cv2.mean(left[::8, ::8], mask[::8, ::8])[0])
        cv2.multiply(left, self.trust, left, scale=self.stretch / 255, dtype=cv2.CV_16S)
        np.add(left.view(np.uint16), MIDDLE, out=light)


def _corners(part: Part, turns: int) -> np.ndarray:
    """In the part's own pixels, clockwise from the corner that so many quarter turns bring to the top left."""
    corners = part.outline.corners_px - part.origin if part.outline else UNIT_SQUARE * part.grey.shape[::-1] - 0.5
    return np.roll(corners, -turns, axis=0)


def _affine(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)[0].T


def _warped(
    picture: np.ndarray, to_picture: np.ndarray, size: tuple[int, ...], how: int = cv2.INTER_LINEAR
) -> np.ndarray:
    flags = how | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, to_picture, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _register(part: Part, turns: int, printed: np.ndarray) -> np.ndarray:
    """The affine map from the part's pixels to the print's: by its corners, and then by five patches of pattern."""
    size = np.array(printed.shape[::-1])
    to_print = _affine(_corners(part, turns), _BORDER_PX + UNIT_SQUARE * (size - 2 * _BORDER_PX) - 0.5)
    side = int(np.clip(2 ** np.log2(min(part.grey.shape) / 8).round(), 16, 256))
    window, own, theirs = cv2.createHanningWindow((side, side), cv2.CV_32F), [], []
    matched = []
    for corner in (_PATCHES * part.grey.shape[::-1] - side / 2).astype(int).clip(0):
        seen = part.grey[corner[1] : corner[1] + side, corner[0] : corner[0] + side].astype(np.float32)
        shift = np.zeros(2)
        for _ in range(2):  # the window pulls the first answer towards no shift
            start = np.column_stack([to_print[:, :2], to_print @ (*(corner + shift), 1)])
            step, likeness = _shift(seen, _warped(printed, start, (side, side)).astype(np.float32), window)
            shift += step
        matched.append(likeness > _MATCHED)
        own.append(corner + side / 2)
        theirs.append(to_print @ (*(corner + side / 2 + shift), 1))
    points, slips = np.array(own), np.array(theirs) - np.column_stack([own, np.ones(len(own))]) @ to_print.T
    if not any(matched):
        return to_print
    usual = np.median(slips[matched], axis=0)
    astray = np.linalg.norm(slips - usual, axis=1) > 1.5 + side / 40  # as under a defect
    slips[astray | np.logical_not(matched)] = usual
    return to_print + _affine(points, slips)


def _shift(one: np.ndarray, other: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, float]:
    """Where `one` lies in `other`, from the peak of their correlation, and that peak, from 0 to 1."""
    details = [(each - cv2.blur(each, (15, 15))) * window for each in (other, one)]
    spectra = list(map(cv2.dft, details))
    match = np.fft.fftshift(cv2.idft(cv2.mulSpectrums(spectra[0], spectra[1], 0, conjB=True)))
    y, x = np.array(np.unravel_index(match.argmax(), match.shape)).clip(1, len(match) - 2)
    steps = [
        (b - a) / max(4 * top - 2 * a - 2 * b, 1e-9) for a, top, b in (match[y, x - 1 : x + 2], match[y - 1 : y + 2, x])
    ]
    likeness = match[y, x] / match.size / max(cv2.norm(details[0]) * cv2.norm(details[1]), 1e-9)
    return np.array([x, y]) + np.clip(steps, -0.5, 0.5) - len(match) // 2, float(likeness)


class FixedPrints:
    """It may hold none."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays

    def on(self, part: Part, taught_from_it: bool = False) -> Printed | None:
        if "signatures" not in self._arrays:
            return None
        number, turns, _ = recognise(signature(colour_map(part, "srgb")), self._arrays["signatures"])
        if number < 0:
            return None
        grey, trust = self._arrays[f"print{number}"]
        to_print, size = _register(part, turns, grey), part.grey.shape[::-1]
        # A part that went into the print is nearer to it than a new one will be.
        stretch = 1 + taught_from_it / (self._arrays["examples"][number] - 1)
        return Printed(_warped(grey, to_print, size), _warped(trust, to_print, size, cv2.INTER_NEAREST), stretch)


def learn_fixed_prints(lesson: Lesson, places: list[int]) -> Arrays:
    """Nothing, unless nearly all these parts repeat a print, and taking it away removes most of their pattern."""
    parts = map(lesson.part, lesson.track(places, "Looking for a fixed print"))
    signatures = np.array([signature(colour_map(part, "srgb")) for part in parts])
    prints, turns = learn_prints(signatures)
    groups = [np.flatnonzero(prints == number) for number in range(prints.max() + 1)]
    if not groups or min(map(len, groups)) < _LEAST_EXAMPLES or np.mean(prints >= 0) < 0.9:
        return {}
    arrays, shares = {}, []
    for number, members in enumerate(lesson.track(groups, "Learning the prints")):
        some = members[evenly_spaced(len(members), _MOST_EXAMPLES)]
        shown = [(lesson.part(places[i]), int(turns[i])) for i in some]
        arrays[f"print{number}"], share = _learn_print(shown)
        shares.append(share)
    if np.median(shares) > _WORTHWHILE:
        return {}
    templates = np.array([mean_upright(signatures[members], turns[members]) for members in groups])
    templates /= np.sqrt((templates**2).sum((1, 2, 3), keepdims=True))
    return arrays | {"signatures": templates, "examples": np.minimum(list(map(len, groups)), _MOST_EXAMPLES)}


def _learn_print(shown: list[tuple[Part, int]]) -> tuple[np.ndarray, float]:
    """The print's grey and trust, and the share of its pattern that is left on a part once it is taken away."""
    corners = _corners(*shown[0])
    inner = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).round().astype(int)
    size = tuple((inner + 2 * _BORDER_PX).tolist())
    grey = _warped(shown[0][0].grey, _affine(_BORDER_PX + UNIT_SQUARE * inner - 0.5, corners), size)
    pictures, seen = [], []
    for part, turns in shown:
        from_print = cv2.invertAffineTransform(_register(part, turns, grey))
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        pictures.append(cv2.warpAffine(part.grey, from_print, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
        seen.append(cv2.warpAffine(part.mask(3), from_print, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP) > 0)

    # Without the darkest and the lightest, so that a defect which some parts share leaves no ghost.
    count = np.asarray(np.sum(seen, axis=0, dtype=np.uint8))
    trimmed = (count * _TRIMMED).astype(np.uint8)
    mean = _mean_of_ranks(pictures, seen, trimmed, count - trimmed)
    mean[count == 0] = mean[count > 0].mean()

    # Without the worst at each pixel, so that it leaves no blind spot either.
    each_miss = []
    for picture, there in zip(pictures, seen, strict=True):
        miss = cv2.GaussianBlur((picture - mean) * there, (0, 0), 1)
        each_miss.append(cv2.convertScaleAbs(miss - cv2.blur(miss, (13, 13)), alpha=_MISS_STEPS))
    with_the_worst = (
        float(np.median(cv2.blur(np.mean(each_miss, 0, np.float32), (5, 5))[count > 0])) / _MISS_STEPS + 0.1
    )
    misses = cv2.blur(_mean_of_ranks(each_miss, seen, 0 * count, count - trimmed), (5, 5)) / _MISS_STEPS
    usual = float(np.median(misses[count > 0])) + 0.06
    known = cv2.erode(np.asarray(count > 0, np.uint8), np.ones((3, 3), np.uint8))
    trust = np.minimum(1.5 * usual / np.maximum(misses, 1e-3), 1) * known
    smooth = cv2.GaussianBlur(mean, (0, 0), 1)
    pattern = np.abs(smooth - cv2.blur(smooth, (25, 25)))[count == len(shown)].mean()
    return (np.array([mean, 255 * trust]) + 0.5).astype(np.uint8), float(2 * with_the_worst / max(pattern, 1e-3))


def _mean_of_ranks(planes: list[np.ndarray], seen: list[np.ndarray], first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """At each pixel, of the uint8 values that were seen there, from the rank `first` to below `stop`."""
    ranked = [np.where(there, plane, np.uint8(255)) for plane, there in zip(planes, seen, strict=True)]
    for end in range(1, len(ranked)):  # an insertion sort of whole planes: np.sort is slow along so short an axis
        for rank in range(end, 0, -1):
            ranked[rank - 1], ranked[rank] = (
                cv2.min(*ranked[rank - 1 : rank + 1]),
                cv2.max(*ranked[rank - 1 : rank + 1]),
            )
    total = np.zeros(first.shape, np.float32)
    for rank, plane in enumerate(ranked):
        total += plane * ((first <= rank) & (rank < stop))
    return total / np.maximum(stop - first, 1)
