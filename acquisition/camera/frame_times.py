"""When each frame came. A frame that waited in the driver says nothing of that, except by the camera's own clock."""

import math

_SURE_S = 0.04  # a time that is known less closely could be a neighbouring part's
_DRIFT = 2e-4  # between the camera's clock and this machine's, at most
_STALL_S = 0.03  # for which this process did not run
_CATCH_UP_SHARE, _LONGEST_CATCH_UP_S = 0.25, 0.05  # of a stall: the time that the driver gets to empty its socket


class QueueWatch:
    """When the driver last held no frame.

    A driver's own thread may be part of this process. After a stall of both, its queue is empty while frames still
    wait in its socket, so an empty queue is not believed until the driver has had time to catch up.
    """

    def __init__(self, now: float, cpu_s: float) -> None:
        self.empty_at = self._believed_from = now
        self._waited_s = now - cpu_s

    def look(self, now: float, cpu_s: float, empty: bool) -> None:
        """`cpu_s` is the processor time that this thread has had."""
        stall_s, self._waited_s = now - cpu_s - self._waited_s, now - cpu_s
        if stall_s > _STALL_S:
            self._believed_from = now + min(_CATCH_UP_SHARE * stall_s, _LONGEST_CATCH_UP_S)
        if empty and now >= self._believed_from:
            self.empty_at = now


class FrameTimes:
    """Works out when each frame ended.

    Every frame came after the driver's queue was last seen empty, and before it was fetched. With its timestamp,
    that bounds the offset between the two clocks, and the bounds of frames that did not wait carry over to those
    that did.
    """

    def __init__(self) -> None:
        self._low, self._high, self._stamp_s = -math.inf, math.inf, -math.inf

    def arrival(self, empty_at: float, fetched_at: float, stamp_s: float | None) -> tuple[float, bool]:
        """The earliest that the frame can have come, and whether that is sure."""
        if stamp_s is None:
            return empty_at, fetched_at - empty_at <= _SURE_S
        low, high = empty_at - stamp_s, fetched_at - stamp_s
        slack = _DRIFT * (stamp_s - self._stamp_s)
        # Otherwise the camera's clock stands still or was set, or its frames now take another time.
        if stamp_s > self._stamp_s and self._low - slack <= high and low <= self._high + slack:
            low, high = max(low, self._low - slack), min(high, self._high + slack)
        self._low, self._high, self._stamp_s = low, high, stamp_s
        return stamp_s + low, high - low <= _SURE_S
