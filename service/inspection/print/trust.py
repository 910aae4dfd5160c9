"""How closely good tiles follow a design, pixel by pixel: less so along its sharp edges, and in the dark."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from kernels.levelling import BLACK, LEVEL
from service.inspection.cores import on_every_core
from service.inspection.part.printed import GUESSED_PX, TRUSTED

_ROOM = 1.4  # times the usual miss, up to which the trust is full
_LEAST_TRUST = 96  # so that a fault on the sharpest edge is still seen
_GUESSED_LESS = 256 // TRUSTED + 2  # times, so that it is below TRUSTED
_GUESS_SPREADS = 4
_BAND_ROWS, _REACH_PX = 256, 2 * GUESSED_PX
_LOG = np.log(np.arange(256, dtype=np.float32) + BLACK)
# (256, 7): curves by grey, of which the noise of the camera and of the dither is a sum. No grey has none.
_TONES = np.column_stack(
    [np.exp(-(((_LOG - middle) / 0.45) ** 2)) for middle in np.linspace(_LOG[0], _LOG[-1], 6)] + [_LOG**0]
)


def _edges(grey: np.ndarray) -> list[np.ndarray]:
    """The squares of the print's slope and of its curvature. A miss's variance is a sum of those and of its tone's."""
    light = cv2.LUT(grey, _LOG)
    slopes = [cv2.Sobel(light, cv2.CV_32F, 1 - axis, axis, scale=1 / 8) for axis in (0, 1)]
    edges = slopes[0] ** 2 + slopes[1] ** 2, (cv2.GaussianBlur(light, (5, 5), 1) - light) ** 2
    return [cv2.blur(each, (3, 3)) for each in edges]


@dataclass(frozen=True, slots=True)
class Trust:
    """A model of how far good tiles depart from a design, which gives each of its pixels a weight."""

    weights: np.ndarray  # of the edges and the tones, in variances at which the trust begins to fall
    guessed_less: int = _GUESSED_LESS  # times, by which a guess is trusted less than what is known

    @classmethod
    def full(cls) -> Trust:
        return cls(np.zeros(2 + _TONES.shape[1]))

    @classmethod
    def learn(cls, tiles: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Trust:
        """From each tile's expected grey, its levelled grey at full trust, and where those count."""
        from scipy.optimize import nnls

        causes, squares, marks = [], [], []
        for grey, levelled, counts in tiles:
            miss = cv2.GaussianBlur(levelled.astype(np.float32), (0, 0), 0.8)
            square = np.square(miss - cv2.blur(miss, (15, 15)))
            some = np.flatnonzero(counts)[:: max(counts.size // 30_000, 1) | 1]
            causes.append(np.column_stack([*(each.ravel()[some] for each in _edges(grey)), _TONES[grey.ravel()[some]]]))
            squares.append(square.ravel()[some])
            light = cv2.LUT(grey, _LOG)
            marks.append(np.abs(light - cv2.blur(light, (2 * GUESSED_PX + 5,) * 2)).ravel()[some])
        table, seen = np.concatenate(causes).astype(float), np.concatenate(squares)
        expected = np.full(len(seen), seen.mean() + 1e-3)
        for _ in range(4):  # a variance is known to a share of itself, and a defect must not widen it
            weights = nnls(table / expected[:, None], np.minimum(seen / expected, 12))[0]
            expected = table @ weights + 1e-3
        # A guess may miss one of the print's strongest marks, and that must then look like little more than noise.
        strongest = np.quantile(np.concatenate(marks), 0.999) * (LEVEL + BLACK)
        guessed_less = max(round(strongest / (_GUESS_SPREADS * np.sqrt(np.median(expected)))), _GUESSED_LESS)
        return cls(weights / (_ROOM**2 * np.median(expected)), min(guessed_less, _LEAST_TRUST))

    def sheet(self, rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
        """RGBA from uint8 colours, and a mask that is 255 where they are known."""
        sheet = np.empty((*known.shape, 4), np.uint8)

        def fill(top: int) -> None:
            first = max(top - _REACH_PX, 0)
            rows = slice(first, top + _BAND_ROWS + _REACH_PX)
            sheet[top : top + _BAND_ROWS] = self._band(rgb[rows], known[rows])[top - first :][:_BAND_ROWS]

        on_every_core(fill, range(0, len(sheet), _BAND_ROWS))
        return sheet

    def _band(self, rgb: np.ndarray, known: np.ndarray) -> np.ndarray:
        rgb, guessed = _carried_on(rgb, known) if not known.all() else (rgb, known)
        trust = np.full(known.shape, 255, np.uint8)
        if self.weights.any():
            grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
            variance = cv2.LUT(grey, (_TONES @ self.weights[2:]).astype(np.float32))
            for weight, edge in zip(self.weights[:2].tolist(), _edges(grey), strict=True):
                cv2.scaleAdd(edge, weight, variance, variance)
            trust[:] = 255 / np.sqrt(variance.clip(1, (255 / _LEAST_TRUST) ** 2))
        if guessed is not known:
            # The last pixels that are known get no more than a guess, since a warp blends them with it.
            trust[:] = np.where(
                cv2.erode(known, np.ones((3, 3), np.uint8)) > 0, trust, (guessed > 0) * (trust // self.guessed_less)
            )
        band = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
        band[..., 3] = trust
        return band


def _carried_on(rgb: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours spread a little further than they will be trusted, so that nothing blends with black."""
    size = (2 * GUESSED_PX + 5,) * 2
    sums = cv2.boxFilter(cv2.bitwise_and(rgb, rgb, mask=known), cv2.CV_32F, size)
    share = cv2.boxFilter(known, cv2.CV_32F, size)
    means = cv2.divide(sums, cv2.merge([cv2.max(share, 1e-3)] * 3), scale=255, dtype=cv2.CV_8U)
    return cv2.copyTo(rgb, known, means), cv2.dilate(known, np.ones((2 * GUESSED_PX + 1,) * 2, np.uint8))
