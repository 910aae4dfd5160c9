"""Recognising a tile's print in any quarter turn, whatever its shade."""

import cv2
import numpy as np

from service.inspection.part.colour_map import ColourMap

SAME_PRINT = 0.45  # the correlation with a taught print from which a tile has it
_SAME_GROUP = 0.6  # between two tiles, on average, for them to be taught as one print
_FAINTEST = 0.08  # ΔE: a weaker pattern than this is the camera's, and no print
_MOST_PRINTS = 16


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
    return prints, turns


def mean_upright(pictures: np.ndarray, turns: np.ndarray) -> np.ndarray:
    return np.mean([np.rot90(picture, k) for picture, k in zip(pictures, turns, strict=True)], axis=0)
