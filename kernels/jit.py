"""The one place for compile options and the compile cache."""

import functools
import hashlib
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types

_OPTIONS = {"error_model": "numpy", "nogil": True}
_BLAS = "scipy.linalg.cython_blas"


def _cache_dir() -> Path:
    """Numba misses a change in a function inlined from another file, so the folder is named for all sources."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache / "tilegate") / digest.hexdigest()[:16]


numba.config.CACHE_DIR = str(_cache_dir())


@functools.cache
def _start_without_blas() -> None:
    """Numba imports scipy.linalg only to learn whether it is there. No kernel needs it, and it slows a restart."""
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]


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

        @functools.cache
        def compiled() -> Any:
            _start_without_blas()
            return numba.njit([arguments], cache=True, **_OPTIONS)(function)

        return functools.wraps(function)(lambda *values: compiled()(*values))

    return decorate


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that melts into the kernel that calls it, so constant arguments unroll its loops."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
