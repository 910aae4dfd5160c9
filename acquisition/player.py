"""Plays whole images as a belt would: in blocks of rows, by the clock, waiting for no one."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count, pairwise

import numpy as np

from acquisition.rows import Rows, Source
from config.errors import InputError

_BLOCKS = 8  # in a part
_UNDER_CAMERA = 0.8  # of the time from one part to the next
_AHEAD = 3  # images in the making
_LEAD_S = 0.1  # lets the line report ready before its first part
_NAP_S = 0.02


class Player(Source):
    """A `Source` that plays whole images at a steady rate.

    `image(n)` is the scan of the line's nth part. It is called ahead of need, on another thread.
    """

    def __init__(self, image: Callable[[int], np.ndarray], parts_per_minute: float) -> None:
        self._image, self._period_s = image, 60 / parts_per_minute
        self._thread = ThreadPoolExecutor(1)
        self._blocks: Iterator[Rows | None] = iter(())

    def start(self, parts_so_far: int) -> None:
        self._blocks = self._play(parts_so_far)

    def read(self) -> Rows | None:
        return next(self._blocks)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _play(self, first: int) -> Iterator[Rows | None]:
        images = deque(self._thread.submit(self._image, first + n) for n in range(_AHEAD))
        while wait(images, _NAP_S).not_done:
            yield None
        origin = time.monotonic() + _LEAD_S
        for n in count():
            images.append(self._thread.submit(self._image, first + n + _AHEAD))
            yield from self._part(images.popleft(), origin + n * self._period_s)

    def _part(self, image: Future[np.ndarray], begins_at: float) -> Iterator[Rows | None]:
        length_s = self._period_s * _UNDER_CAMERA
        ends_at = begins_at + length_s
        while not image.done() and (left_s := ends_at - time.monotonic()) > 0:
            wait([image], min(left_s, _NAP_S))
            yield None
        try:
            pixels = image.result(timeout=0)
        except (InputError, TimeoutError) as error:
            image.cancel()
            yield from _until(ends_at)
            cause = str(error) or "the image was not ready in time; if this recurs, lower parts_per_minute"
            yield Rows(np.empty((1, 0), np.uint8), np.ones(1, bool), ends_at, ends_part=True, lost=cause)
            return
        height = len(pixels)
        for top, stop in pairwise(sorted({0, 1, *(height * (i + 1) // _BLOCKS for i in range(_BLOCKS))})):
            exposed_at = begins_at + length_s * stop / height
            yield from _until(exposed_at)
            yield Rows(pixels[top:stop], np.ones(stop - top, bool), exposed_at, ends_part=stop == height)


def _until(moment: float) -> Iterator[None]:
    while (left_s := moment - time.monotonic()) > 0:
        time.sleep(min(left_s, _NAP_S))
        yield None
