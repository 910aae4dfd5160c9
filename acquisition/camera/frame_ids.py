"""Finding lost frames from the ids of those that came, which harvesters does not do."""

_WRAP = 65535  # GigE Vision 1 counts from 1 to this, and then from 1 again
_MOST_MISSING = 256  # a longer jump is a counter that restarted, not so many parts


class FrameIds:
    """Follows the numbers of a camera's frames, to tell how many were lost."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._discarded = self.wraps = 0

    def discarded(self) -> None:
        """A frame whose id is unknown has already been reported as lost."""
        self._discarded += 1

    def missing_before(self, frame_id: int) -> int:
        last, discarded = self._last, self._discarded
        self._last, self._discarded = frame_id, 0
        if last is None:
            return 0
        step = frame_id - last
        if step < 0 and last <= _WRAP:
            step += _WRAP
            self.wraps += step <= _MOST_MISSING
        return max(step - 1 - discarded, 0) if step <= _MOST_MISSING else 1
