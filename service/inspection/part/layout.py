"""Whether a scan shows ground round a part, on any conveyor. It tells a part that was not found from one that fills
the frame."""

from collections.abc import Iterable

import cv2
import numpy as np

_SIDE_PX = 256  # at which a scan is looked at, each way
_NEAR_PX, _FAR_PX = 2, 6  # a step is there at both distances from its line, unlike a vein or a gradual shading
_LEAST_STEP = 5  # grey levels
_ABOVE_TEXTURE = 3  # times the scan's usual step
_LONG_EDGE, _SHORT_EDGE = 0.2, 0.07  # of the scan's side: a plank has one of each
_BREAK_PX = 3  # that an edge may have
_NARROWEST_PX = 16  # of a part
_SLOPES = np.linspace(-0.21, 0.21, 29)  # up to 12°
_BORDER_PX = 2
_COLOUR_BIN = 8  # grey levels
_RARE = 0.25  # a colour with less than this of its share of the scan in the border is not the ground's
_LEAST_PART, _LEAST_BOARD = 0.03, 0.5  # of the scan; a board runs off both its ends
_CELLS, _RIM = 128, 6  # each way, in which textures are compared
_UNLIKE, _MUCH_BUSIER = 1.5, 2.5
_NO_TEXTURE, _DARK = 0.05, 70  # grey levels


def shows_ground(scan: np.ndarray) -> bool:
    """Ground lies beyond long straight edges, and lacks the colours of what they enclose.

    Stripes and chequers have straight edges too, but the scan's border then has the colours of the rest.
    """
    small = cv2.resize(scan, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA).reshape(_SIDE_PX, _SIDE_PX, -1)
    aspect = scan.shape[1] / scan.shape[0]
    both = small, small.swapaxes(0, 1)
    edges = [_opposite_edges(view, stretch) for view, stretch in zip(both, (aspect, 1 / aspect), strict=True)]
    if max(edges) < _LONG_EDGE:
        return False
    views = [view for view, edge in zip(both, edges, strict=True) if edge >= _SHORT_EDGE]
    border = np.concatenate([rows for view in views for rows in (view[:_BORDER_PX], view[-_BORDER_PX:])])
    everywhere, outside = _colour_shares(small), _colour_shares(border)
    enclosed = everywhere[outside < _RARE * everywhere].sum()
    return bool(enclosed > (_LEAST_PART if len(views) == 2 else _LEAST_BOARD))


def differs_at_the_border(scans: Iterable[np.ndarray]) -> bool:
    """Whether the border has another texture than the middle, as where black marble lies on a black belt.

    Either it is dark and lacks the middle's pattern, or its streaks run along the belt and the middle is unlike them.
    """
    ends, flanks, hidden, streaky, light = np.median([_textures(scan) for scan in scans], axis=0)
    return bool((min(ends, flanks) > _MUCH_BUSIER and light < _DARK) or min(streaky, max(ends, hidden)) > _UNLIKE)


def _textures(scan: np.ndarray) -> list[float]:
    """How many times the middle is busier than the scan's ends, and than its flanks; how many times the ends have more
    streaks than the middle, and than they have bands; and their light."""
    small = cv2.resize(scan, (4 * _CELLS,) * 2, interpolation=cv2.INTER_AREA).reshape(_CELLS, 4, _CELLS, 4, -1)
    grey = small.mean((1, 3, 4))
    across, along = np.abs(np.diff(grey, axis=1)), np.abs(np.diff(grey, axis=0))
    pattern = np.abs(np.diff(np.diff(grey, axis=0), axis=1))  # belts, rails and rollers have none
    rims, core, middle = (np.s_[:_RIM], np.s_[-_RIM:]), np.s_[52:-52], np.s_[25:-25]
    busy = max(pattern[core, core].mean(), pattern[middle, middle].mean())
    streaks = min(np.median(across[rim, core]) for rim in rims)
    return [
        busy / (max(pattern[rim].mean() for rim in rims) + _NO_TEXTURE),
        busy / (max(pattern[:, rim].mean() for rim in rims) + _NO_TEXTURE),
        streaks / (np.median(across[core, core]) + _NO_TEXTURE),
        streaks / (min(np.median(along[rim, core]) for rim in rims) + _NO_TEXTURE),
        np.median(grey[np.r_[:_RIM, -_RIM:0]]),
    ]


def _opposite_edges(small: np.ndarray, aspect: float) -> float:
    """How far two parallel sharp steps both run from left to right, more or less, as a share of the width."""
    padded = np.pad(small.astype(np.int16), ((_FAR_PX, _FAR_PX), (0, 0), (0, 0)), "edge")
    near, far = (
        padded[_FAR_PX + reach :][:_SIDE_PX] - padded[_FAR_PX - reach :][:_SIDE_PX] for reach in (_NEAR_PX, _FAR_PX)
    )
    size = np.abs(far).max(2)
    sharp = np.abs(near - far).max(2) < size / 2
    steps = (sharp & (size > max(_LEAST_STEP, _ABOVE_TEXTURE * np.median(size)))).astype(np.uint8)
    longest = 0
    for slope in _SLOPES * min(aspect, 2):
        shear = np.array([[1, 0, 0], [slope, 1, -slope * _SIDE_PX / 2]])
        level = cv2.warpAffine(steps, shear, (_SIDE_PX, _SIDE_PX), flags=cv2.INTER_NEAREST)
        level = cv2.morphologyEx(level, cv2.MORPH_CLOSE, np.ones((1, _BREAK_PX), np.uint8))
        gaps = np.flatnonzero(np.pad(level, ((0, 0), (1, 1))) == 0)
        runs = np.zeros(_SIDE_PX, int)  # the longest in each row
        np.maximum.at(runs, gaps[:-1] // (_SIDE_PX + 2), np.diff(gaps) - 1)
        apart = np.abs(np.arange(_SIDE_PX) - runs.argmax()) > _NARROWEST_PX
        longest = max(longest, int(runs[apart].max()))
    return longest / _SIDE_PX


def _colour_shares(pixels: np.ndarray) -> np.ndarray:
    bins, channels = 256 // _COLOUR_BIN, pixels.shape[2]
    cells = (pixels // _COLOUR_BIN) @ bins ** np.arange(channels)
    return np.bincount(cells.ravel(), minlength=bins**channels) / cells.size
