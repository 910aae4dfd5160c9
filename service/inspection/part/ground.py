"""The ground: the conveyor round a part, and as it goes on under it."""

from dataclasses import dataclass

import numpy as np

from kernels.ground import STRIP_PX, common_steps, read_ground


@dataclass(frozen=True, slots=True)
class Ground:
    """The colours of the conveyor round a part.

    Belts and rails run on down the columns, and rollers along the rows. It is read twice: before the part and to
    its left, and after it and to its right.
    """

    columns: np.ndarray  # (2, width, 3) float32: the colour of each column
    rows: np.ndarray  # (2, height, 3): how each row differs from the one in which the columns were read
    box: np.ndarray  # (2, 2): the least and the greatest x and y, outside which it was read

    @classmethod
    def outside(cls, scan: np.ndarray, low: np.ndarray, high: np.ndarray) -> Ground:
        """From just outside the box with these least and greatest x and y, or else from the scan's border."""
        pixels = np.ascontiguousarray(scan).reshape(*scan.shape[:2], -1)
        columns, rows = read_ground(pixels, np.array([low - STRIP_PX, high]))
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
        return common_steps(self.columns, rails), common_steps(self.rows, rails[:0])
