"""What a process that inspects sets for itself as it starts."""

import ctypes
import os
import signal

# The environment that holds BLAS and OpenCV to one thread. It counts only if set before they are imported.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}

_SET_PARENT_DEATH_SIGNAL = 1  # for prctl
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for mallopt
_REUSED_BYTES = 12 * 2**20  # a slate's planes. Larger ones come in huge pages, which are quick to fault in


def keep_freed_memory() -> None:
    """Or glibc hands each plane back to the system, and a tenth of an inspection goes to page faults."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_MMAP_THRESHOLD, _REUSED_BYTES)
    mallopt(_TRIM_THRESHOLD, 8 * _REUSED_BYTES)


def die_with(parent: int) -> None:
    """Have the kernel kill this process when its parent ends."""
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != parent:  # it has died already
        os._exit(1)
