"""Timings and accuracy figures. docs/performance.md holds the current ones."""

import os

from service.runtime.threads import ONE_THREAD

os.environ.update(ONE_THREAD)
