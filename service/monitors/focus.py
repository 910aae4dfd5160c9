"""Follows the blur of one part after another. One soft scan says little; most of the recent ones say that the lens
has moved or is dirty."""

from collections import deque

from service.verdict import Focus

_RECENT, _MOST_OF_THEM = 11, 6  # parts
_SHARP_AGAIN = 5  # parts in a row


class _Latch:
    """On once most of the recent parts are over a limit, and off when several in a row are within it."""

    def __init__(self) -> None:
        self._over: deque[bool] = deque(maxlen=_RECENT)
        self.on = False

    def see(self, over: bool) -> None:
        self._over.append(over)
        if self.on and not any(list(self._over)[-_SHARP_AGAIN:]):
            self._over.clear()
        self.on = bool(self._over) and (self.on or sum(self._over) >= _MOST_OF_THEM)


class FocusWatch:
    """Decides from the blur of recent parts whether the lens has lost its focus.

    For one product. `drifting` and `lost` each give their cause while they stand, and are empty otherwise.
    """

    def __init__(self) -> None:
        self._alarm, self._limit = _Latch(), _Latch()
        self.drifting = self.lost = ""

    def see(self, focus: Focus) -> None:
        self._alarm.see(focus.blur_px > min(focus.alarm_px, focus.limit_px))
        self._limit.see(focus.blur_px > focus.limit_px)
        self.drifting = (
            f"the scans are over {focus.alarm_px:g} px more blurred than those taught" if self._alarm.on else ""
        )
        self.lost = f"the scans are blurred by over {focus.limit_px:g} px, which hides faults" if self._limit.on else ""
