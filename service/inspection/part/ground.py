"""The ground: the conveyor round a part, and as it goes on under it."""

from dataclasses import dataclass

import cv2
import numpy as np

_STRIP_PX = 4  # of each reading
_VARIES = 0.35  # by this share of a step, from place to place
_AT_A_RAIL = 20  # times a step: a rail's edge is no part's, whatever lies beside it


@dataclass(frozen=True, slots=True)
class Ground:
    """Belts and rails run on down the columns, and rollers along the rows. It is read twice: before the part and to
    its left, and after it and to its right."""

    columns: np.ndarray  # (2, width, 3) float32: the colour of each column
    rows: np.ndarray  # (2, height, 3): how each row differs from the one in which the columns were read
    box: np.ndarray  # (2, 2): the least and the greatest x and y, outside which it was read

    @classmethod
    def outside(cls, scan: np.ndarray, low: np.ndarray, high: np.ndarray) -> "Ground":
        """From just outside the box with these least and greatest x and y, or else from the scan's border."""
        last = np.array(scan.shape[1::-1]) - _STRIP_PX
        places = np.clip([low - _STRIP_PX, high], 0, last).astype(int).tolist()
        columns, rows = np.empty((2, scan.shape[1], 3), np.float32), np.empty((2, len(scan), 3), np.float32)
        for end, (x, y) in enumerate(places):
            columns[end] = _mean(scan[y : y + _STRIP_PX])
            rows[end] = _mean(cv2.transpose(scan[:, x : x + _STRIP_PX]))
            rows[end] -= rows[end, y : y + _STRIP_PX].sum(0) / _STRIP_PX
        return cls(columns, rows, np.array([low, high]))

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(2, ..., 3): both guesses at these pixels."""
        return self.columns[:, x] + self.rows[:, y]

    def usual(self) -> np.ndarray:
        """Its median colour."""
        return np.median(self.columns[:, ::8], axis=(0, 1))

    def steps(self, rails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By column and by row, (n, 4): the step over two pixels that both readings have, and how far it may vary.

        `rails` is true for the columns near a rail's edge.
        """
        return _steps(self.columns, rails), _steps(self.rows, False)


def shared_step(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller of two steps if they go the same way, and else none."""
    return np.minimum(np.maximum(one, np.minimum(other, 0)), np.maximum(other, 0))


def _mean(strip: np.ndarray) -> np.ndarray:
    """Of its rows."""
    lines = np.ascontiguousarray(strip).reshape(len(strip), -1)
    return cv2.reduce(lines, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F).reshape(strip.shape[1], -1)


def _steps(readings: np.ndarray, rails: np.ndarray | bool) -> np.ndarray:
    both = readings[:, 2:] - readings[:, :-2]
    out = np.zeros((readings.shape[1], 4), np.float32)
    out[1:-1, :3] = shared = shared_step(*both)
    mean = np.full(3, 1 / 3, np.float32)
    room = _VARIES * (np.abs(shared) @ mean)
    if np.any(rails):
        either = (np.abs(both) @ mean).max(0)
        room = np.where(np.asarray(rails)[1:-1] & (either > 6), _AT_A_RAIL * either, room)
    out[1:-1, 3] = cv2.dilate(room, np.ones((3, 1), np.uint8)).ravel()
    return out
