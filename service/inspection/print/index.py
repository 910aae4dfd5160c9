"""Finding a pattern among all of a design's, in a time that hardly grows with the design.

Each cell has a key: which of the cells round it are dark. A key that a tile shares with the design is a vote.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernels.votes import KEY_ROWS, keys, peaks
from service.inspection.print.pattern import Pattern

_DARK = 122  # in a pattern's bytes. It is below the noise of a blank glaze, which then has the key 0
_MOST_VOTES = 8000  # for each turn


@dataclass(frozen=True, slots=True)
class Lead:
    """Where a pattern may lie."""

    votes: int
    sheet: int
    offset: np.ndarray  # x and y of its first cell


@dataclass(frozen=True, slots=True)
class Index:
    """For each key, the places in a design that have it.

    The sheets are thought of as one above the other, with a tile's room round each. A place is y * stride + x.
    """

    starts: np.ndarray  # int32: for each key, where its places begin
    places: np.ndarray  # uint32
    tops: np.ndarray  # the y of each sheet
    layout: np.ndarray  # the stride, and the room

    @classmethod
    def of(cls, patterns: Sequence[Pattern], room: int) -> Index:
        shapes = np.array([pattern.cells.shape[:2] for pattern in patterns])
        stride, heights = 2 ** int(shapes[:, 1].max() + 2 * room).bit_length(), shapes[:, 0] + 2 * room
        tops = np.cumsum(heights) - heights + room
        columns = int(np.clip((np.log2(shapes.prod(1).sum()) + 3) // KEY_ROWS, 4, 6))
        found, places = [], []
        for pattern, top in zip(patterns, tops, strict=True):
            y, x = np.nonzero((own := keys(pattern.cells, _DARK, columns)) > 0)
            found.append(own[y, x])
            places.append(((y + top) * stride + x + room).astype(np.uint32))
        every = np.concatenate(found)
        starts = np.zeros(2 ** (columns * KEY_ROWS) + 1, np.int32)
        np.cumsum(np.bincount(every, minlength=len(starts) - 1), out=starts[1:])
        return cls(starts, np.concatenate(places)[np.argsort(every, kind="stable")], tops, np.array([stride, room]))

    def leads(self, pattern: Pattern, most: int, most_votes: int = _MOST_VOTES) -> Iterator[Lead]:
        """The best first."""
        stride, room = self.layout.tolist()
        own = keys(pattern.cells, _DARK, (len(self.starts) - 1).bit_length() // KEY_ROWS)
        if max(own.shape) > room:
            return
        for votes, x, y in peaks(own, self.starts, self.places, stride.bit_length() - 1, most_votes, most).tolist():
            sheet = max(int(self.tops.searchsorted(y + room)) - 1, 0)
            yield Lead(int(votes), sheet, np.array([x - room, y - self.tops[sheet]]))
