"""What the texture rules look at, as maps with one value for each 16 × 16 block."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from kernels.sections import Segmentation
from kernels.split_merge import SIDE, SLIVER_PIXELS
from kernels.spots import spot_contrast


@dataclass(frozen=True)
class Blocks:
    """A part's greys with their segmentation, from which the texture's measures are taken."""

    grey: np.ndarray
    mask: np.ndarray
    found: Segmentation

    @cached_property
    def on_part(self) -> np.ndarray:
        return self.found.pixels > 0

    def _over_region(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.found.region.ravel(), values.ravel())[self.found.region]

    @cached_property
    def _region_pixels(self) -> np.ndarray:
        return self._over_region(self.found.pixels)

    @cached_property
    def mean_grey(self) -> float:
        return float(self.found.grey.sum(dtype=np.int64) / self.found.pixels.sum(dtype=np.int64))

    @cached_property
    def region_grey(self) -> np.ndarray:
        """The mean of each block's region. Off the part, that of the part."""
        return np.where(self.on_part, self._over_region(self.found.grey) / self._region_pixels.clip(1), self.mean_grey)

    def step(self) -> np.ndarray:
        """The greatest difference between two regions of a section, laid on those that are furthest from its mean."""
        grey = self.region_grey
        span = _over_section(np.max, np.where(self.on_part, grey, 0)) - _over_section(
            np.min, np.where(self.on_part, grey, 255)
        )
        mean = _over_section(np.sum, self.found.grey) / _over_section(np.sum, self.found.pixels).clip(1)
        away = np.abs(grey - mean) * self.on_part
        return span.clip(0) * away / _over_section(np.max, away).clip(1e-9)

    def region_edges(self) -> np.ndarray:
        """The share of edge pixels in each region. As in the paper, 0 where a section is one region."""
        divided = self._region_pixels < _over_section(np.sum, self.found.pixels)
        return self._over_region(self.found.edges) / self._region_pixels.clip(SLIVER_PIXELS) * (divided & self.on_part)

    def local_edges(self) -> np.ndarray:
        """The share of edge pixels in the 3 × 3 blocks round each."""
        return _around(self.found.edges, 3) / _around(self.found.pixels, 3).clip(1024) * self.on_part

    @cached_property
    def _local_grey(self) -> np.ndarray:
        pixels = _around(self.found.pixels, 3)
        return np.where(pixels > 0, _around(self.found.grey, 3) / pixels.clip(1), self.mean_grey)

    def patch(self) -> np.ndarray:
        """How far the 3 × 3 blocks round each lie from the part's median grey."""
        return np.abs(self._local_grey - np.median(self._local_grey[self.on_part])) * self.on_part

    def spot(self) -> np.ndarray:
        """How far any 4 × 4 pixels lie from the grey around them."""
        return spot_contrast(self.grey, self.mask, self._local_grey)


def _over_section(reduce: Callable[..., np.ndarray], values: np.ndarray) -> np.ndarray:
    sections = values.reshape(values.shape[0] // SIDE, SIDE, -1, SIDE)
    return np.broadcast_to(reduce(sections, axis=(1, 3), keepdims=True), sections.shape).reshape(values.shape)


def _around(values: np.ndarray, side: int) -> np.ndarray:
    return cv2.boxFilter(values.astype(np.float32), -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
