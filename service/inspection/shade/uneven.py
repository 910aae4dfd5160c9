"""Shade that is uneven within one tile: from side to side, or in a printer's band."""

from dataclasses import dataclass

import numpy as np

from service.inspection.check import Arrays
from service.inspection.part.colour_map import CELLS
from service.inspection.shade.words import shift_words

LEAST_LIMIT = 5.5
_STEADIEST_DELTA_E = 0.12
_WIDTHS = 1, 2, 4, 8, 16  # of a band, in cells
_SIDES = ("left", "right"), ("leading", "trailing")


def _contrasts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights over a profile's cells, with the kind of each (0 for the slope, then by width) and the cells it spans."""
    place = np.linspace(-0.5, 0.5, CELLS)
    slope = place / (place @ place)
    weights, kinds, spans = [slope], [0], [(0, CELLS)]
    for kind, width in enumerate(_WIDTHS, 1):
        for start in range(0, CELLS - width + 1, max(width // 4, 1)):
            band, around = np.zeros((2, CELLS))
            band[start : start + width] = 1
            around[max(start - 2 * width, 0) : start + 3 * width] = 1
            against_flanks = band / width - (around - band) / (around - band).sum()
            weights.append(against_flanks - (against_flanks @ place) * slope)  # a slope is no band
            kinds.append(kind)
            spans.append((start, start + width))
    return np.array(weights), np.array(kinds), np.array(spans)


_WEIGHTS, _KINDS, _SPANS = _contrasts()


@dataclass(frozen=True, slots=True)
class Unevenness:
    """The worst slope or band of shade on one tile."""

    score: float
    words: str
    shares: np.ndarray  # (2, 2): opposite corners of the place, as shares of the part


def _measure(cells: np.ndarray) -> np.ndarray:
    """(2, contrasts, 3) in CIELAB: across the belt, then along it."""
    return _WEIGHTS @ np.stack([cells.sum(0), cells.sum(1)]) / CELLS


def _distances(measured: np.ndarray, whiten: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.einsum("akij,...akj->...aki", whiten[:, _KINDS], measured), axis=-1)


def learn_evenness(cells: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """The light, which stays with the camera, and how the rest varies.

    Also each tile's worst distance, as if it had been held out.
    """
    from scipy.special import ndtri, stdtrit

    light = cells.mean(0)
    measured = np.array([_measure(each - light) for each in cells]) * len(cells) / max(len(cells) - 1, 1)

    covariances = np.empty((2, len(_WIDTHS) + 1, 3, 3))
    for axis, kind in np.ndindex(covariances.shape[:2]):
        samples = measured[:, axis, kind == _KINDS].reshape(-1, 3)
        covariances[axis, kind] = samples.T @ samples / len(samples)
    # A tile gives one slope, so its spread is less sure than that of the bands.
    covariances[:, 0] *= (stdtrit(len(cells) - 1, 1e-4) / ndtri(1e-4)) ** 2
    # A grain that ran across the belt in teaching runs along it on a tile that comes turned. Some of it is in `light`.
    covariances = np.array([covariances, covariances[::-1] + covariances / len(cells)])
    room = _STEADIEST_DELTA_E**2 + 0.02 * np.trace(covariances, axis1=-2, axis2=-1)
    whiten = np.linalg.inv(np.linalg.cholesky(covariances + room[..., None, None] * np.eye(3)))
    return {"light": light, "even_whiten": whiten}, _distances(measured, whiten[0]).max((1, 2))


def unevenness(cells: np.ndarray, arrays: Arrays, limit: float, tolerance: float | None) -> Unevenness:
    measured = _measure(cells - arrays["light"])
    scores = min((_distances(measured, whiten) for whiten in arrays["even_whiten"]), key=np.max) / limit
    if tolerance:  # what is within the plant's tolerance between tiles is within it on one tile
        scores = np.minimum(scores, np.linalg.norm(measured, axis=2) / tolerance)
    axis, which = divmod(int(scores.argmax()), scores.shape[1])
    first, second = _SIDES[axis]
    shift, span = shift_words(measured[axis, which]), _SPANS[which] / CELLS
    if which == 0:
        words = f"uneven: the {second} side is {shift} than the {first}"
    else:
        words = f"a band {('along', 'across')[axis]} the belt, {span.mean():.0%} from the {first} edge, is {shift}"
    shares = np.array([[0.0, 0], [1, 1]])
    shares[:, axis] = span
    return Unevenness(float(scores.max()), words, shares)
