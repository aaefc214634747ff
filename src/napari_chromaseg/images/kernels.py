"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` as a serial loop that releases the GIL.

    Never `parallel=True`: beside napari's own parallel kernels that aborts the process under
    numba's workqueue threading layer. Sums are not reordered, so results do not depend on where
    in a tile a pixel lies.
    """
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"contract", "nsz"},
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the installation nor the home folder can hold a cache
        return cast(Function, numba.njit(**options)(function))
