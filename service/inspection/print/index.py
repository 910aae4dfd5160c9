"""Finding a pattern among all of a design's, in a time that hardly grows with the design.

Each cell has a key: which of the cells round it are dark. A key that a tile shares with the design votes for one offset.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from service.inspection.print.pattern import Pattern

_KEY_ROWS, _SPACING = 4, 2  # a key's bits lie in so many rows, so many cells apart
_DARK = -0.15  # in a pattern. It is below the noise of a blank glaze, which then has the key 0
_MOST_VOTES = 12_000  # for each turn. The commonest keys, which say least, are left out to keep to it
_BIN = 4  # cells each way, within which votes are for the same offset
_LEAST_VOTES = 4


@dataclass(frozen=True, slots=True)
class Lead:
    """Where a pattern may lie."""

    votes: int
    sheet: int
    offset: np.ndarray  # x and y of its first cell


@dataclass(frozen=True, slots=True)
class Index:
    """The sheets are thought of as one above the other, with a tile's room round each. A place is y * stride + x."""

    starts: np.ndarray  # int32: for each key, where its places begin
    places: np.ndarray  # uint32
    tops: np.ndarray  # the y of each sheet
    layout: np.ndarray  # the stride, and the room

    @classmethod
    def of(cls, patterns: Sequence[Pattern], room: int) -> Index:
        shapes = np.array([pattern.cells.shape[:2] for pattern in patterns])
        stride, heights = 2 ** int(shapes[:, 1].max() + 2 * room).bit_length(), shapes[:, 0] + 2 * room
        tops = np.cumsum(heights) - heights + room
        columns = int(np.clip((np.log2(shapes.prod(1).sum()) + 3) // _KEY_ROWS, 4, 6))
        keys, places = [], []
        for pattern, top in zip(patterns, tops, strict=True):
            y, x, own = _keys(pattern, columns)
            keys.append(own)
            places.append(((y + top) * stride + x + room).astype(np.uint32))
        every = np.concatenate(keys)
        starts = np.zeros(2 ** (columns * _KEY_ROWS) + 1, np.int32)
        np.cumsum(np.bincount(every, minlength=len(starts) - 1), out=starts[1:])
        return cls(starts, np.concatenate(places)[np.argsort(every, kind="stable")], tops, np.array([stride, room]))

    def leads(self, pattern: Pattern, most: int, most_votes: int = _MOST_VOTES) -> Iterator[Lead]:
        """The best first."""
        stride, room = self.layout.tolist()
        y, x, keys = _keys(pattern, (len(self.starts) - 1).bit_length() // _KEY_ROWS)
        firsts = self.starts[keys]
        counts = self.starts[keys + 1] - firsts
        if counts.sum() > most_votes:
            rarest = np.argsort(counts.astype(np.uint16), kind="stable")
            rarest = rarest[: np.searchsorted(np.cumsum(counts[rarest]), most_votes)]
            y, x, firsts, counts = y[rarest], x[rarest], firsts[rarest], counts[rarest]
        runs = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        offsets = np.sort(self.places[runs] - np.repeat(y * stride + x, counts).astype(np.uint32)).astype(np.int64)
        down, across = offsets >> (stride.bit_length() - 1), offsets & (stride - 1)
        bins, votes = np.unique(down // _BIN * stride + across // _BIN, return_counts=True)
        taken: list[np.ndarray] = []
        strong = np.flatnonzero(votes >= _LEAST_VOTES)
        for best in strong[np.argsort(-votes[strong], kind="stable")]:
            middle = (np.array(divmod(bins[best], stride)[::-1]) + 0.5) * _BIN - 0.5
            if len(taken) == most:
                return
            if taken and np.abs(middle - taken).max(1).min() < 2 * _BIN:
                continue
            rows = slice(*np.searchsorted(down, [middle[1] - _BIN, middle[1] + _BIN]))
            near = np.column_stack([across[rows], down[rows]])[np.abs(across[rows] - middle[0]) < _BIN]
            taken.append(middle := near.mean(0))
            sheet = max(int(np.searchsorted(self.tops, middle[1] + room)) - 1, 0)
            yield Lead(len(near), sheet, middle - (room, self.tops[sheet]))


def _keys(pattern: Pattern, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The y, x and key of each cell that has one."""
    across, down = np.zeros((columns - 1) * _SPACING + 1), np.zeros((_KEY_ROWS - 1) * _SPACING + 1)
    across[::_SPACING], down[::_SPACING] = 2 ** np.arange(columns), 2 ** (columns * np.arange(_KEY_ROWS))
    keys = cv2.sepFilter2D((pattern.values < _DARK).astype(np.float32), cv2.CV_32F, across, down)
    whole = cv2.erode(pattern.known.view(np.uint8), np.ones((len(down), len(across)), np.uint8), borderValue=(0,))
    y, x = np.divmod(cells := np.flatnonzero((keys > 0) & whole.view(bool)), keys.shape[1])
    return y, x, keys.ravel()[cells].astype(np.int32)
