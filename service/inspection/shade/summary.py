"""A part's shade as one vector, whose length between two parts is about their ΔE."""

import numpy as np

from kernels.cielab import lab_from_rgb
from kernels.eigenspace import Moments
from kernels.tones import BINS, ToneSums
from service.inspection.part.part import Part
from service.inspection.shade.features import Eigenspace, part_moments
from service.inspection.shade.words import shift_words

TONES = 12
_BINS_PER_LEVEL = 2
_GRAIN_WEIGHT = 0.1  # ΔE for a grey level of spread: a change of focus or noise is no change of shade
_MISSING_INK_DELTA_E = 2.0  # from which a tile that is paler, most of all where it has most ink, is said to lack one
SLICES = 8 * TONES


def _tone_weights() -> np.ndarray:
    """(TONES, SLICES). Tones overlap, so that a sharp step between two inks moves a summary along a smooth path."""
    middles, slices = (np.arange(TONES)[:, None] + 0.5) / TONES, (np.arange(SLICES) + 0.5) / SLICES
    weights = sum(
        np.exp(-(((mirrored - middles) * TONES / 0.6) ** 2) / 2) for mirrored in (slices, -slices, 2 - slices)
    )
    return weights / np.sum(weights, axis=1, keepdims=True)


_TONE_WEIGHTS = _tone_weights()


def summarise(part: Part, window: int, space: Eigenspace) -> np.ndarray:
    """The CIELAB colour of each tone, the spread of all nine eigenchannels, and the mean spreads about the LCV.

    Tones are equal shares of the pixels along the first eigenchannel, so the glaze and each ink get their own,
    wherever the pattern puts them.
    """
    axis = space.axes[0] * _BINS_PER_LEVEL
    sums = ToneSums(part.pixels, np.append(axis, BINS / 2 - axis @ space.mean))
    grain = grain_of(part_moments(part, window, sums), space)
    return summary_of(tones_of(lab_from_rgb(sums.means(SLICES), part.encoding)), grain)


def grain_of(found: Moments, space: Eigenspace) -> np.ndarray:
    spreads = np.sqrt(np.maximum(np.einsum("ij,jk,ik->i", space.axes, found.covariance, space.axes), 0))
    return np.concatenate([spreads, found.mean[6:] * (1, space.mean[0], space.mean[0])])


def tones_of(slices: np.ndarray) -> np.ndarray:
    """(TONES, 3) from (SLICES, 3)."""
    return _TONE_WEIGHTS @ slices


def summary_of(colours: np.ndarray, grain: np.ndarray) -> np.ndarray:
    return np.concatenate([colours.ravel() / TONES**0.5, _GRAIN_WEIGHT * grain])


def tones(vector: np.ndarray) -> np.ndarray:
    """(TONES, 3) in CIELAB, of a summary or of the difference of two."""
    return vector[: 3 * TONES].reshape(TONES, 3) * TONES**0.5


def shifted(summaries: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """What they would be, had every pixel moved by this much in CIELAB."""
    return summaries + np.pad(np.tile(shift, TONES) / TONES**0.5, (0, summaries.shape[-1] - 3 * TONES))


def delta_e(difference: np.ndarray) -> float:
    """The root mean square over the tones: one ink that is off counts, even if the mean colour is right."""
    return float(np.linalg.norm(difference[: 3 * TONES]))


def describe(difference: np.ndarray, expected: np.ndarray) -> str:
    """The mean shift, and the third of the tones that moved most if they did not move together.

    `expected` is the CIELAB of each tone, as it should be.
    """
    moved = tones(difference)[np.argsort(expected[:, 0])]
    mean, thirds = moved.mean(0), moved.reshape(3, -1, 3).mean(1)
    words = shift_words(mean)
    if thirds[0, 0] > max(thirds[2, 0], 0) and mean[0] > 0 and np.linalg.norm(mean) > _MISSING_INK_DELTA_E:
        words += " (an ink is weak or missing)"
    elif np.linalg.norm(thirds - mean, axis=1).max() > max(0.25, 0.5 * np.linalg.norm(mean)):
        third = int(np.linalg.norm(thirds, axis=1).argmax())
        words += f" ({('dark', 'middle', 'light')[third]} tones {shift_words(thirds[third])})"
    elif np.linalg.norm(difference[3 * TONES :]) > max(0.2, delta_e(difference)):
        words += " (the pattern's contrast or grain differs)"
    return words
