"""A folder of images, each decoded once while they fit in memory."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from acquisition.images import read_image


class ImageCache:
    """Reads image files, and keeps what fits in memory.

    Keeps the first images up to the budget. On a cycle, evicting the oldest would never hit.
    """

    def __init__(self, paths: Sequence[Path], budget_bytes: int = 2**30) -> None:
        self._paths, self._room = paths, budget_bytes
        self._kept: dict[int, np.ndarray] = {}

    def readers(self) -> list[Callable[[], np.ndarray]]:
        """For each image, a function that gives it."""
        return [partial(self.image, number) for number in range(len(self._paths))]

    def image(self, number: int) -> np.ndarray:
        """Numbers past the last image go round again."""
        index = number % len(self._paths)
        if index in self._kept:
            return self._kept[index]
        pixels = read_image(self._paths[index])
        pixels.flags.writeable = False
        if pixels.nbytes <= self._room:
            self._room -= pixels.nbytes
            self._kept[index] = pixels
        return pixels
