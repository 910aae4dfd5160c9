"""Timings and accuracy figures. docs/performance.md holds the current ones."""

import multiprocessing
import os

from service.runtime.threads import ONE_THREAD

os.environ.update(ONE_THREAD)
multiprocessing.set_start_method("fork", force=True)  # children share the test camera and what was taught
