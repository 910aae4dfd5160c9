"""Starts a child's module. It is bound to die with the hub before any slow import."""

import ctypes
import gc
import importlib
import os
import signal
import sys

_SET_PARENT_DEATH_SIGNAL = 1


def die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != parent:  # it has died already
        os._exit(1)


if __name__ == "__main__":
    module, endpoint, hub = sys.argv[1:]
    die_with(int(hub))
    gc.disable()  # until it reports ready: the line is blind meanwhile, and collecting slows its imports
    from service.runtime.link import run_child

    run_child(importlib.import_module(module).main, endpoint)
