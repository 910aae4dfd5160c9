"""The one place for compile options and the compile cache."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types

_OPTIONS = {"error_model": "numpy", "nogil": True}


def _cache_dir() -> Path:
    """Numba misses a change in a function inlined from another file, so the folder is named for all sources."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache / "tilegate") / digest.hexdigest()[:16]


numba.config.CACHE_DIR = str(_cache_dir())


def reads(dtype: str, ndim: int) -> Any:
    """A contiguous array argument that may be read-only, as one received from ZeroMQ is."""
    return types.Array(getattr(types, dtype), ndim, "C", readonly=True)


def writes(dtype: str, ndim: int) -> Any:
    """A contiguous array argument that the kernel changes."""
    return types.Array(getattr(types, dtype), ndim, "C")


def kernel(*arguments: Any, variant: object = "") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """An entry point with one signature, compiled at its first call: no later input can cause another compile.

    `variant` gives each specialisation of a closure its own cache files.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += str(variant)
        compiled = functools.cache(lambda: numba.njit([arguments], cache=True, **_OPTIONS)(function))
        return functools.wraps(function)(lambda *values: compiled()(*values))

    return decorate


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that melts into the kernel that calls it, so constant arguments unroll its loops."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
