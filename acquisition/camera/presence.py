"""Which rows of a free-running camera hold a part.

The ends of each row show the conveyor's bed, which may change from row to row, as on rollers. Belts and rails keep
their columns, and are learned from the rows between parts.
"""

import cv2
import numpy as np

_SAMPLES = 128  # columns that are looked at, or up to twice as many
# Shares of a row:
_ENDS = 0.06
_DRIP, _WIDEST_ROLLER = 0.06, 0.25
_WIDEST_BELT, _BUSY_PART = 0.14, 0.3

_SHARP = 0.7  # of its contrast: a part has such a step at both sides, and a stain has not
_STEADY, _NEARLY, _CLEAR = 0.25, 1.5, 2  # times the contrast
_FOLLOW_ROWS = 100  # over which the empty row follows the conveyor
_VARIES_OVER_ROWS = 2000
_SURE_ROWS = 32  # empty ones, until which the belts are learned afresh
_BLACK = 12  # grey levels: a row with nothing brighter had no light


class Presence:
    """Tells the rows that hold a part from those of the empty conveyor.

    `longest_rows` is that of a part. Something as narrow as a belt that stays for longer is one.
    """

    def __init__(self, contrast: int, width: int, longest_rows: int) -> None:
        self._contrast, self._longest = contrast, longest_rows
        self._widest_roller = _WIDEST_ROLLER * width
        self._empty: np.ndarray | None = None  # (samples, channels): the mean of the latest empty rows
        self._fixed = np.zeros(1, bool)  # the columns of belts and rails
        self._part = np.array(np.inf)  # its colour, when it last showed clearly
        self._empty_rows = 0  # so far
        self._bed_varies = 0.0  # from row to row, in grey levels
        self._rows_on = self._rows_unseen = 0  # of the part that is passing, and since anything of it showed

    def in_rows(self, pixels: np.ndarray) -> np.ndarray:
        sample = pixels[:, :: max(pixels.shape[1] // _SAMPLES, 1)].astype(np.float32)
        sample = sample.reshape(*sample.shape[:2], -1)
        bed = self._bed(sample)
        from_bed = _size(sample - bed[:, None])
        if self._empty_rows < _SURE_ROWS or self._rows_on > self._longest:
            wide = (_without_narrow(from_bed, _WIDEST_BELT) > self._contrast).any(1)
            hidden = _size(self._part - bed) < _CLEAR * self._contrast
            for row in np.flatnonzero(~wide & ~hidden & (sample.max((1, 2)) > _BLACK))[-1:]:
                self._empty, self._fixed = sample[row].copy(), from_bed[row] > self._contrast
        unlike = from_bed
        # With no rollers, a change at the ends of a row may be dirt, which the rest of the row need not share.
        steady = self._empty_rows >= _SURE_ROWS and self._bed_varies < _STEADY * self._contrast
        if self._empty is not None and (steady or self._fixed.any()):
            unlike = np.where(self._fixed | steady, np.minimum(from_bed, _size(sample - self._empty)), from_bed)

        solid, busy = _without_narrow(unlike, _DRIP), (unlike > self._contrast).mean(1) > _BUSY_PART
        goes_on = busy | (solid.max(1) > _SHARP * self._contrast)
        on = self._on(sample, bed, solid, busy, goes_on) if self._rows_on or goes_on.any() else goes_on
        self._rows_on = self._rows_on + len(on) if on.all() else int(np.argmin(on[::-1]))
        if self._empty is not None and (empty := ~(on | goes_on)).any():
            self._empty_rows += int(empty.sum())
            share = min(np.count_nonzero(empty) / _FOLLOW_ROWS, 1)
            self._empty += share * (sample[empty].mean(0) - self._empty)
            ends = np.median(self._empty[self._ends(len(self._empty))], axis=0)
            varies = float(_size(bed[empty] - ends).mean())
            self._bed_varies += min(np.count_nonzero(empty) / min(self._empty_rows, _VARIES_OVER_ROWS), 1) * (
                varies - self._bed_varies
            )
            own = _size(self._empty - ends)[None]
            self._fixed = (own - _without_narrow(own, _WIDEST_BELT))[0] > self._contrast / 2
        return on

    def _ends(self, count: int) -> np.ndarray:
        reach = max(round(_ENDS * count), 1)
        ends = np.r_[:reach, count - reach : count]
        free = ends[~np.broadcast_to(self._fixed, count)[ends]]
        return free if len(free) else ends

    def _bed(self, sample: np.ndarray) -> np.ndarray:
        ends = np.sort(sample[:, self._ends(sample.shape[1])], axis=1)
        return ends[:, ends.shape[1] // 2]

    def _on(
        self,
        sample: np.ndarray,
        bed: np.ndarray,
        solid: np.ndarray,
        busy: np.ndarray,
        goes_on: np.ndarray,
    ) -> np.ndarray:
        differs, padded = solid > self._contrast, np.pad(solid, ((0, 0), (2, 2)))
        rises, falls = (
            (differs & (solid - beside > _SHARP * np.maximum(solid, self._contrast))).any(1)
            for beside in (padded[:, :-4], padded[:, 4:])
        )
        begins = (rises & falls) | busy

        # A part has not ended where a roller of nearly its own colour has come under it.
        clear = solid > _CLEAR * self._contrast
        own = np.einsum("rs,rsc->rc", clear.astype(np.float32), sample) / np.maximum(clear.sum(1), 1)[:, None]
        colours = _carried_on(own, begins & clear.any(1), self._part if self._rows_on else np.array(np.inf))
        self._part, hidden = colours[-1], _size(colours - bed) < _NEARLY * self._contrast
        rows = np.arange(len(sample))
        unseen = rows - _carried_on(rows, goes_on, np.array(-1 - self._rows_unseen))
        self._rows_unseen = int(unseen[-1])
        hidden &= unseen < self._widest_roller
        return _carried_on(begins, begins | ~(goes_on | hidden), np.array(self._rows_on > 0))


def _size(colours: np.ndarray) -> np.ndarray:
    """That of the largest channel."""
    sizes = np.abs(colours)
    return np.maximum(np.maximum(sizes[..., 0], sizes[..., -1]), sizes[..., sizes.shape[-1] // 2])


def _without_narrow(sizes: np.ndarray, share: float) -> np.ndarray:
    """Each row without the peaks that are narrower than this share of it."""
    return cv2.morphologyEx(sizes, cv2.MORPH_OPEN, np.ones((1, round(share * sizes.shape[1]) | 1), np.uint8))


def _carried_on(values: np.ndarray, known: np.ndarray, before: np.ndarray) -> np.ndarray:
    """For each row, the value of the last known one."""
    last = np.maximum.accumulate(np.where(known, np.arange(len(known)) + 1, 0))
    return np.concatenate([np.broadcast_to(before, (1, *values.shape[1:])), values])[last]
