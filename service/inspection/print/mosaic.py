"""A design that is built from good tiles: each pixel is the mean of those that showed it, less their defects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.block_means import block_means
from service.inspection.limits import robust_spread
from service.inspection.part.light import Light
from service.inspection.part.part import Part
from service.inspection.part.printed import GUESSED_PX
from service.inspection.print.joining import Join
from service.inspection.print.warp import Warp, mapped

_MOST_EXAMPLES = 15  # of a pixel
_STEPS = 8  # to a grey level, in which sums are held
_ODD_LEVELS, _ODD_VARIANCES = 5, 1.3  # a pixel that is further than both from the other tiles' is left out
_POINTS, _ROUNDS = 600_000, 12  # from which the light and each tile's shade are learned
_BORDER_PX = GUESSED_PX + 4
# Undoes the blur that the design gets, on average, when it is warped onto a scan.
_SHARPER = np.array([[0, -1, 0], [-1, 16, -1], [0, -1, 0]], np.float32) / 12


@dataclass(frozen=True, slots=True)
class Balance:
    """What differs between tiles that show the same print."""

    light: Light
    gains: np.ndarray  # (tiles, 3): each one's shade against its sheet
    pulls: np.ndarray  # (tiles, 3): the gain by which its sheet would change without it


def balance(joins: Sequence[Join], part: Callable[[int], Part], classes: np.ndarray, cell_px: int) -> Balance:
    """The light, the tiles' shades and the print are each fitted in turn, at points that several tiles show."""
    shared = [each for each in joins if len(each.warps) > 1]
    tiles, spots, in_scan, seen = _shared_points(shared, part, cell_px)
    light, gains, weights = Light.even(cell_px), np.ones((len(classes), 3)), np.ones(len(tiles))
    for _ in range(_ROUNDS):
        gain, offset = light.at(in_scan)
        even = (seen - offset[:, None]) / gain[:, None]
        printed = _means(spots, even / gains[tiles], weights)[spots]
        gains = (_means(tiles, even, weights, len(gains)) + 1) / (_means(tiles, printed, weights, len(gains)) + 1)
        printed *= gains[tiles]
        weights = 1 / np.maximum(np.abs(even - printed).mean(1) / 2, 1)
        light = light.improved(in_scan, seen.mean(1), printed.mean(1))
    return Balance(light, *_centred(np.log(gains), joins, classes))


def _means(groups: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int = 0) -> np.ndarray:
    sums = np.array([np.bincount(groups, weights * column, count) for column in (*values.T, 1)]).T
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-9)


def _shared_points(joins: Sequence[Join], part: Callable[[int], Part], cell_px: int) -> list[np.ndarray]:
    """For each sample: its tile, a number for its place in the design, its x and y in the scan, and its colour."""
    found: list[tuple[np.ndarray, ...]] = []
    count, half = sum(len(each.warps) for each in joins), cell_px // 2
    for number, each in enumerate(joins):
        for tile, warp in each.warps.items():
            if not found:
                spacing = max(cell_px, round(np.sqrt(count * warp.size.prod() / _POINTS)))
            own, (origin, size) = part(tile), warp.box()
            lattice = (
                np.mgrid[tuple(map(slice, origin // spacing + 1, (origin + size) // spacing, strict=True))]
                .reshape(2, -1)
                .T
            )
            points = warp.back_from(origin, size)(lattice * spacing - origin)
            x, y = mapped(np.column_stack([np.eye(2) / half, [0.5 / half - 0.5] * 2]), points).T.astype(np.float32)
            small = np.dstack([block_means(_rgb(own), half, half), block_means(own.flat_face, half, half)])
            small = cv2.GaussianBlur(small.astype(np.float32), (5, 5), 1)
            colours = cv2.remap(small, x[None], y[None], cv2.INTER_LINEAR)[0]
            on = colours[:, 3] > 254.9
            spots = (number << 40) + (lattice[on] + 2**19) @ (1, 2**20)
            found.append((np.full(len(spots), tile), spots, points[on] + own.origin, colours[on, :3]))
    tiles, spots, *rest = map(np.concatenate, zip(*found, strict=True))
    _, spots, counts = np.unique(spots, return_inverse=True, return_counts=True)
    return [column[counts[spots] > 1] for column in (tiles, spots, *rest)]


def _centred(shades: np.ndarray, joins: Sequence[Join], classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gains and pulls that give each sheet the mean shade of its tiles, whatever their classes, less the odd ones."""
    sheets = np.zeros(len(shades), int)
    for number, each in enumerate(joins):
        sheets[list(each.warps)] = number
    apart, weights = shades.copy(), np.ones(len(shades))
    for _ in range(2 * _ROUNDS):
        shades -= _means(sheets, apart, weights)[sheets]
        apart = shades - _means(classes, shades, weights)[classes]
        spread = robust_spread(apart[np.bincount(sheets)[sheets] > 1]) + 1e-3
        weights = 1 / (1 + (np.abs(apart) / (4 * spread)).max(1) ** 6)
    others = np.bincount(sheets, weights)[sheets] - weights
    return np.exp(shades), np.exp(-apart * (weights / np.maximum(others, weights))[:, None])


def _rgb(part: Part) -> np.ndarray:
    return part.pixels if part.pixels.ndim == 3 else cv2.cvtColor(part.pixels, cv2.COLOR_GRAY2RGB)


class Mosaic:
    """One sheet. It can give the colours that it would have without any one of its tiles."""

    def __init__(self, join: Join, part: Callable[[int], Part], shades: Balance) -> None:
        boxes = np.array([warp.box(_BORDER_PX) for warp in join.warps.values()])
        low, high = boxes[:, 0].min(0), boxes.sum(1).max(0)
        self.warps: dict[int, Warp] = {t: w.then(np.column_stack([np.eye(2), -low])) for t, w in join.warps.items()}
        self._part, self._shades, shape = part, shades, (high - low)[::-1]
        self._used: dict[int, np.ndarray] = {}  # by tile: its pixels that are in the sums, as bits

        moments = np.zeros((*shape, 5), np.float32)  # the sums of each colour, of their squares, and of 1
        for tile in self.warps:
            box = self._box(tile)
            if tile == next(iter(self.warps)) or np.mean(moments[box][::8, ::8, 4] >= _MOST_EXAMPLES) < 0.7:
                colours, face = self._laid(tile)
                face &= moments[box][..., 4] < _MOST_EXAMPLES
                smooth = _smooth(colours)
                cv2.accumulate(np.dstack([smooth, _length2(smooth), face]), moments[box], face.view(np.uint8))
                self._used[tile] = np.packbits(face)
        self._sums = np.zeros((*shape, 4), np.uint16)
        for tile in self._used:
            (colours, _), face, box = self._laid(tile), self._mask(tile), self._box(tile)
            self._used[tile] = np.packbits(face & ~_odd(_smooth(colours), moments[box]))
            self._sums[box] += self._share(tile, colours)

    def _box(self, tile: int) -> tuple[slice, slice]:
        (x, y), (width, height) = self.warps[tile].box(_BORDER_PX - 1)
        return np.s_[y : y + height, x : x + width]

    def _laid(self, tile: int) -> tuple[np.ndarray, np.ndarray]:
        """Its colours in even light and in the sheet's shade, and where it has them."""
        part, warp = self._part(tile), self.warps[tile]
        back = warp.back_from(*warp.box(_BORDER_PX - 1))
        colours = self._shades.light.taken_from(_rgb(part), part.origin)
        colours = cv2.transform(cv2.filter2D(colours, -1, _SHARPER), np.diag(1 / self._shades.gains[tile]))
        return back.laid(colours, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE), back.laid(
            part.flat_face, cv2.INTER_NEAREST
        ) > 0

    def _mask(self, tile: int) -> np.ndarray:
        width, height = self.warps[tile].box(_BORDER_PX - 1)[1]
        return np.unpackbits(self._used[tile], count=width * height).reshape(height, width).view(bool)

    def _share(self, tile: int, colours: np.ndarray) -> np.ndarray:
        """What it adds to the sums."""
        share = cv2.cvtColor(np.clip(colours * _STEPS + 0.5, 0, 255 * _STEPS).astype(np.uint16), cv2.COLOR_RGB2RGBA)
        share[..., 3] = 1
        return cv2.bitwise_and(share, share, mask=self._mask(tile).view(np.uint8))

    def colours(self) -> tuple[np.ndarray, np.ndarray]:
        """uint8 RGB, and 255 where it is known."""
        return _mean_colours(self._sums, np.ones(3))

    def without(self, tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the tile's box begins; and in that box, what `colours` would give without it."""
        box = self._box(tile)
        sums = self._sums[box] - self._share(tile, self._laid(tile)[0]) if tile in self._used else self._sums[box]
        return np.array([box[1].start, box[0].start]), *_mean_colours(sums, self._shades.pulls[tile])


def _length2(colours: np.ndarray) -> np.ndarray:
    return cv2.transform(colours * colours, np.full((1, 3), 1 / 3))


def _smooth(colours: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(colours, (5, 5), 1) - np.float32(128)


def _odd(smooth: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Where a tile differs from most of the others. A defect that a third of them share is odd too."""
    count = np.maximum(moments[..., 4], 1)
    mean = moments[..., :3] / count[..., None]
    away, variance = _length2(smooth - mean), moments[..., 3] / count - _length2(mean)
    odd = (away > _ODD_LEVELS**2) & (away > _ODD_VARIANCES * variance)
    near = cv2.dilate(odd.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    return near & (away > 1.05 * variance + 0.1)  # which cannot hold for all the tiles


def _mean_colours(sums: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    *colours, count = cv2.split(sums)
    means = [cv2.divide(each, count, None, gain / _STEPS, cv2.CV_8U) for each, gain in zip(colours, gains, strict=True)]
    return cv2.merge(means), cv2.inRange(count, 1, 2**15)
