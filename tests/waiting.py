import time


def wait_until(condition, seconds=60):
    """The condition's first true value."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "the wait timed out"
        time.sleep(0.002)
    return value
