"""One level of a face's pyramid. A large one is taken in bands, so that its detail is never whole in memory."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from kernels.detail import clip_detail, pool_detail, take_detail
from kernels.lanes import SHORT_LANES
from kernels.lines import MARGIN, line_gains, pool_lines, sample_ridges
from service.inspection.surface.log_image import CELL, LOG_UNIT

BAND_PIXELS = 2_000_000  # a level of up to three times that is taken whole, since bands are computed more than once
_QUIETEST = 0.003 * LOG_UNIT  # the least spread that the finest level is credited with; less at each next


class PyramidLevel:
    """The detail of one level of a pyramid.

    `places` is (2, n): y and x, as shares, of the runs of pixels from which spreads are judged.
    """

    def __init__(self, plane: np.ndarray, depth: int, places: np.ndarray) -> None:
        height, width = plane.shape
        step = height if plane.size <= 3 * BAND_PIXELS else max(BAND_PIXELS // width // CELL, 1) * CELL
        self._bands, self._cell = [range(top, min(top + step, height)) for top in range(0, height, step)], CELL >> depth
        self._detail = lru_cache(1)(partial(take_detail, plane))
        self._rows = (places[0] * height).astype(int).clip(0, height - 1)
        self._columns = (places[1] * width - SHORT_LANES / 2).astype(int).clip(0, max(width - SHORT_LANES, 0))

        run = np.arange(min(SHORT_LANES, width)) + MARGIN
        samples = [self._detail(band)[y[:, None] + MARGIN, x[:, None] + run] for band, y, x in self._runs()]
        sizes = np.abs(np.concatenate(samples), dtype=np.float32)
        # A standard deviation that a defect does not inflate.
        self.spread = max(1.25 * float(np.minimum(sizes, 3 * sizes.mean()).mean()), _QUIETEST / 1.5**depth)

    def _runs(self) -> Iterator[tuple[range, np.ndarray, np.ndarray]]:
        for band in self._bands:
            own = (band.start <= self._rows) & (self._rows < band.stop)
            yield band, self._rows[own] - band.start, self._columns[own]

    def pooled(self, mask: np.ndarray | None = None) -> np.ndarray:
        """The planes of `pool_detail`. With a mask to weigh the detail, those of `pool_lines` follow."""
        cap = int(4 * self.spread) + 1
        if mask is None:
            return np.hstack([pool_detail(self._detail(band), self._cell, cap) for band in self._bands])
        clipped = lru_cache(1)(lambda band: clip_detail(self._detail(band), mask, band, self.spread))
        gains = line_gains(np.hstack([sample_ridges(clipped(band), y, x) for band, y, x in self._runs()]))
        return np.hstack(
            [
                np.vstack([pool_detail(self._detail(b), self._cell, cap), pool_lines(clipped(b), gains, self._cell)])
                for b in self._bands
            ]
        )
