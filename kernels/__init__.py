"""Numba functions on arrays, each behind a wrapper that validates shapes."""
