"""How every hot loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """numba's cache, without first loading the whole compiler, and scipy.linalg with it.

    That takes longer than segmenting a photo. Code that is compiled already needs only the runtime.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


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
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # neither the installation nor the home folder can hold a cache
        compiled._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)
