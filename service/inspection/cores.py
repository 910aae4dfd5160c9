"""Using every core while teaching."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def on_every_core[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """In the order of the items. It gains only where the work is long calls to NumPy, OpenCV or kernels."""
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return list(pool.map(work, items))
