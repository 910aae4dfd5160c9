"""Timings and accuracy figures. docs/performance.md holds the current ones."""

import multiprocessing
import os

from service.runtime.process_setup import ONE_THREAD, keep_freed_memory

os.environ.update(ONE_THREAD)
keep_freed_memory()
multiprocessing.set_start_method("fork", force=True)  # children share the test camera and what was taught
