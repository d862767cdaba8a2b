"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit`, cached on disk. Kernels are serial: numba's own threads don't survive a fork."""

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        settings = {"nogil": True, "error_model": "numpy", **options}
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # neither the install folder nor the user's cache is writable
            return numba.njit(**settings)(function)

    return compile_lazily
