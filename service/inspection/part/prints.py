"""Recognising a tile's print in any quarter turn, whatever its shade."""

import cv2
import numpy as np

from service.inspection.limits import ONE_ODD_IN
from service.inspection.part.colour_map import ColourMap

SAME_PRINT = 0.45  # the correlation with a taught print from which a tile has it
_SAME_GROUP = 0.6  # between two tiles, on average, for them to be taught as one print
_FAINTEST = 0.08  # ΔE: a weaker pattern than this is the camera's, and no print
_MOST_PRINTS = 16
_BLOCKS = 5  # each way, in which two prints are compared piece by piece


def signature(colours: ColourMap) -> np.ndarray:
    """The pattern at middle scales, at unit length if it is visible. Shading, bands and streaks are taken out."""
    middle = (cv2.GaussianBlur(colours.cells, (0, 0), 1.2) - cv2.GaussianBlur(colours.cells, (0, 0), 4))[2:-2, 2:-2]
    pattern = cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    pattern -= pattern.mean(0, keepdims=True)
    pattern -= pattern.mean(1, keepdims=True)
    return pattern / max(float(np.linalg.norm(pattern)), _FAINTEST * len(pattern))


def likeness(signatures: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """(signatures, templates, 4): the correlation after each number of quarter turns of the signature."""
    flat = templates.reshape(len(templates), signatures[0].size).T
    return np.stack([np.rot90(signatures, k, (1, 2)).reshape(len(signatures), -1) @ flat for k in range(4)], axis=2)


def recognise(own: np.ndarray, templates: np.ndarray) -> tuple[int, int, float]:
    """The print (or -1), the quarter turns that bring the tile onto it, and the best correlation."""
    if not len(templates):
        return -1, 0, 0.0
    table = likeness(own[None], templates)[0]
    which, turns = divmod(int(table.argmax()), 4)
    return (which, turns, float(table.max())) if table.max() >= SAME_PRINT else (-1, 0, float(table.max()))


def learn_prints(signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tile's print (or -1) and its quarter turns. Where tiles do not repeat each other, there are no prints."""
    from scipy.cluster.hierarchy import fcluster, linkage

    table = likeness(signatures, signatures)
    distances = np.maximum(1 - table.max(2), 0)[np.triu_indices(len(table), 1)]
    groups = fcluster(linkage(distances, "average"), 1 - _SAME_GROUP, "distance")
    prints, turns = np.full(len(groups), -1), np.zeros(len(groups), int)
    sizes = np.bincount(groups)
    repeated = [group for group in dict.fromkeys(groups) if sizes[group] >= 2]
    if len(repeated) <= _MOST_PRINTS and sizes[repeated].sum() >= 0.75 * len(groups):
        for number, group in enumerate(repeated):
            members = np.flatnonzero(groups == group)
            prints[members], turns[members] = number, table[members, members[0]].argmax(1)
    return _without_marked_copies(signatures, prints, turns)


def _without_marked_copies(
    signatures: np.ndarray, prints: np.ndarray, turns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Tiles that share one large stain look like a print of their own. Up to a third of all, they are given the
    print that they have elsewhere, so that the checks find them odd."""
    sizes, joined, joined_turns = np.bincount(prints[prints >= 0]), prints.copy(), turns.copy()
    templates = [mean_upright(signatures[prints == number], turns[prints == number]) for number in range(len(sizes))]
    for small, large in np.argwhere(sizes[:, None] < sizes).tolist():
        alike = [_likeness_of_most(np.rot90(templates[small], k), templates[large]) for k in range(4)]
        if max(alike) >= _SAME_GROUP:
            own = prints == small
            joined[own], joined_turns[own] = joined[prints == large][0], (turns[own] + np.argmax(alike)) % 4
    if ONE_ODD_IN * np.sum(joined != prints) > len(prints):
        return prints, turns
    return np.where(joined < 0, -1, np.searchsorted(np.unique(joined[joined >= 0]), joined)), joined_turns


def _likeness_of_most(one: np.ndarray, other: np.ndarray) -> float:
    """The median of the correlations of two signatures' blocks."""
    side = len(one) // _BLOCKS
    blocks = np.array([one, other]).reshape(2, _BLOCKS, side, _BLOCKS, side, -1)
    for axis in 2, 4:  # `signature` spreads a stain along its rows and columns
        blocks -= blocks.mean(axis, keepdims=True)
    lengths = np.sqrt((blocks**2).sum((2, 4, 5)))
    return float(np.median(blocks.prod(0).sum((1, 3, 4)) / np.maximum(lengths.prod(0), 1e-12)))


def mean_upright(pictures: np.ndarray, turns: np.ndarray) -> np.ndarray:
    return np.mean([np.rot90(picture, k) for picture, k in zip(pictures, turns, strict=True)], axis=0)
