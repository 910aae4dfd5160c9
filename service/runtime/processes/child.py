"""Starts a child's module. It is bound to die with the hub before any slow import."""

import gc
import importlib
import sys

from service.runtime.process_setup import die_with

if __name__ == "__main__":
    module, endpoint, hub = sys.argv[1:]
    die_with(int(hub))
    gc.disable()  # until it reports ready: the line is blind meanwhile, and collecting slows its imports
    from service.ipc.link import run_child

    run_child(importlib.import_module(module).main, endpoint)
