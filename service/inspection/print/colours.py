"""How printer, kiln and camera together change a design file's colours, and blur and shift its inks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, product

import cv2
import numpy as np

from service.inspection.cores import on_every_core
from service.inspection.part.light import Light

_DEGREE = 4
_REACH_PX = 8  # of the filters
_BLOCK_PX, _RUN = 320, 2**14  # of pixels that are worked on at once, and stay in cache
_SOFT = np.array([1, 4, 1]) / 6
_ROUNDS = 6
_POINTS = 200_000  # of all the tiles, that are fitted to


@dataclass(frozen=True, slots=True)
class Sample:
    """Points of one good tile."""

    in_scan: np.ndarray  # (n, 2): x and y
    seen: np.ndarray  # (n, 3)
    terms: np.ndarray  # (n, terms) of the file there

    @classmethod
    def at(cls, file: np.ndarray, in_file: np.ndarray, in_scan: np.ndarray, seen: np.ndarray) -> Sample:
        """`file` is (rows, columns, channels). Its terms are read between pixels just as a design is."""
        corners = np.floor(in_file).astype(int).clip(0, np.array(file.shape[1::-1]) - 2)
        shares, planes, terms = (in_file - corners).clip(0, 1).astype(np.float32), _planes(file), 0
        for step in np.ndindex(2, 2):
            x, y = (corners + step).T
            terms += np.where(step, shares, 1 - shares).prod(1) * _terms(planes[:, y, x], file.shape[2])
        return cls(in_scan, seen, np.transpose(terms))


def points_per_tile(tiles: int) -> int:
    return _POINTS // tiles


def _planes(file: np.ndarray) -> np.ndarray:
    """(5 * channels, rows, columns): each channel, from -1 to 1; then their slopes, and what two blurs change."""
    channels = file.shape[2]
    planes = np.empty((5 * channels, *file.shape[:2]), np.float32)
    for number, raw in enumerate(cv2.split(file)):
        soft, across, down, near, far = planes[number::channels]
        cv2.sepFilter2D(raw, cv2.CV_32F, _SOFT / 127.5, _SOFT, soft, delta=-1)
        cv2.Sobel(soft, cv2.CV_32F, 1, 0, across, 1, 1 / 2)
        cv2.Sobel(soft, cv2.CV_32F, 0, 1, down, 1, 1 / 2)
        cv2.subtract(cv2.GaussianBlur(soft, (5, 5), 1, near), soft, near)
        cv2.subtract(cv2.GaussianBlur(soft, (2 * _REACH_PX - 3,) * 2, 2.6, far), soft, far)
    return planes


@cache
def _products(channels: int) -> list[tuple[int, ...]]:
    return [each for degree in range(_DEGREE + 1) for each in combinations_with_replacement(range(channels), degree)]


def _terms(planes: np.ndarray, channels: int) -> np.ndarray:
    """(terms, n) from (planes, n): every product of the channels up to _DEGREE, and then the filters."""
    products = _products(channels)
    terms = np.empty((len(products) + len(planes) - channels, planes.shape[1]), np.float32)
    terms[0], terms[len(products) :] = 1, planes[channels:]
    for number, factors in enumerate(products[1:], 1):
        np.multiply(terms[products.index(factors[:-1])], planes[factors[-1]], out=terms[number])
    return terms


@dataclass(frozen=True, slots=True)
class Response:
    """From a file's values to the camera's RGB, in even light."""

    weights: np.ndarray  # (terms, 3)

    def of(self, file: np.ndarray) -> np.ndarray:
        out, weights = np.empty((*file.shape[:2], 3), np.uint8), self.weights.T.astype(np.float32, order="C")

        def fill(corner: tuple[int, int]) -> None:
            top, left = corner
            y, x, reach = max(top - _REACH_PX, 0), max(left - _REACH_PX, 0), _BLOCK_PX + _REACH_PX
            planes = _planes(file[y : top + reach, x : left + reach])
            colours, flat = np.empty((3, planes[0].size), np.float32), planes.reshape(len(planes), -1)
            for start in range(0, flat.shape[1], _RUN):
                colours[:, start : start + _RUN] = weights @ _terms(flat[:, start : start + _RUN], file.shape[2])
            block = cv2.convertScaleAbs(cv2.merge(list(colours.clip(0).reshape(3, *planes.shape[1:]))))
            out[top : top + _BLOCK_PX, left : left + _BLOCK_PX] = block[top - y :, left - x :][:_BLOCK_PX, :_BLOCK_PX]

        on_every_core(fill, product(range(0, len(file), _BLOCK_PX), range(0, file.shape[1], _BLOCK_PX)))
        return out


def learn_response(samples: Sequence[Sample], channels: int, cell_px: int) -> tuple[Response, Light]:
    """The colours, each tile's own shade and the light are fitted in turn. What lies far off counts for little."""
    in_scan, seen, terms = (np.concatenate([getattr(each, key) for each in samples]) for key in Sample.__slots__)
    tiles = np.repeat(np.arange(len(samples)), [len(each.seen) for each in samples])
    _, tones, counts = np.unique(seen // 16 @ (1, 16, 256), return_inverse=True, return_counts=True)
    rarity = 1 / np.sqrt(counts[tones] + 50)  # a vein's colour must be right too
    terms, degrees = terms.astype(float), [len(each) for each in _products(channels)]
    # Colours that no tile showed must come out near to what a plain curve would give.
    stiffness = np.diag(np.pad(1e-7 * 10.0 ** np.array(degrees).clip(0, 2), (0, terms.shape[1] - len(degrees)), "edge"))
    light, gains, weights = Light.even(cell_px), np.ones((len(samples), 3)), rarity
    for _ in range(_ROUNDS):
        gain, offset = light.at(in_scan)
        even = (seen - offset[:, None]) / gain[:, None]
        weighted = terms.T * (weights / weights.sum())
        response = np.linalg.solve(weighted @ terms + stiffness, weighted @ (even / gains[tiles]))
        printed = terms @ response
        sums = [[np.bincount(tiles, weights * column) + 1e-3 for column in each.T] for each in (even, printed)]
        gains = np.divide(sums[0], sums[1]).T
        gains /= np.median(gains, axis=0)
        printed *= gains[tiles]
        misses = np.abs(even - printed).mean(1)
        weights = rarity / np.maximum(misses / (4 * np.median(misses) + 1e-3), 1)
        light = light.improved(in_scan, seen.mean(1), printed.mean(1))
    return Response(response), light
