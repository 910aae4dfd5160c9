"""Rows that the camera has sent before. A live sensor's noise never repeats, so such rows show nothing of the belt."""

import numpy as np

_REMEMBERED = 2**18  # rows: more than the driver's buffers hold of a usual line
_LEAST_REPEATED = 4  # rows of one frame
_LEAST_TURNS, _LEAST_TURN_SHARE = 24, 0.02
_SAMPLED = 64  # repeated rows, that are looked at for noise


class RepeatedRows:
    """Notices rows that a camera has sent before.

    Each row's hash is kept in the place that it names, until another takes that place.
    """

    def __init__(self, row_bytes: int) -> None:
        self._words = row_bytes // 8
        self._weights = np.random.default_rng(0).integers(2**63, size=self._words, dtype=np.uint64) * 2 + 1
        self._seen = np.full(_REMEMBERED, 1, np.uint64)

    def found_in(self, lines: np.ndarray, values: np.ndarray) -> bool:
        """`lines` is the frame's bytes, a row to a line, and `values` its pixels."""
        hashes = lines[:, : 8 * self._words].view(np.uint64) @ self._weights
        places = (hashes >> 24) % _REMEMBERED
        repeated = self._seen[places] == hashes
        self._seen[places] = hashes
        order = np.argsort(hashes, kind="stable")
        repeated[order[1:]] |= np.diff(hashes[order]) == 0
        rows, least = np.flatnonzero(repeated), min(_LEAST_REPEATED, len(lines))
        if len(rows) < least:
            return False
        return int(_are_noisy(values[rows[:: len(rows) // (_SAMPLED * least) + 1]]).sum()) >= least


def _are_noisy(rows: np.ndarray) -> np.ndarray:
    """Clipped, black and padded rows repeat by nature. Noise turns up and down from one pixel to the next."""
    one_colour = (rows[:, ::2] if rows.ndim == 2 else rows[..., 1]).astype(np.int32)  # of a mosaic too
    steps = np.sign(np.diff(one_colour, axis=1))
    turns = (steps[:, 1:] * steps[:, :-1] < 0).sum(1)
    return turns >= max(min(_LEAST_TURNS, one_colour.shape[1] // 4), _LEAST_TURN_SHARE * one_colour.shape[1])
