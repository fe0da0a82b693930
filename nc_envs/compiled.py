"""How nc-envs uses Numba: one set of options, and a disk cache that cannot go stale."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from nc_envs.digest import digest, source_digest

F = TypeVar("F", bound=Callable[..., Any])


def jitable(function: F) -> F:
    """Let compiled code call `function`, which stays plain Python for everyone else."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: F) -> F:
    """Like `jitable`, for a small function in a hot loop."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


class _NamedCache(FunctionCache):
    """Trusts the entry's name. Numba would add a pickle of the closure, which varies by process."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return sig, codegen.magic_tuple()


def compiled(function: F, variant: str | None = "") -> F:
    """Compile `function` on its first call, and keep the machine code on disk.

    Numba's cache watches only the function's own file. So the cache entry is named after all the
    source that the function's module imports, and after `variant`, which must cover whatever a
    closure holds. A variant of None keeps nothing on disk.
    """
    if variant is not None:
        function.__qualname__ += "_" + digest(source_digest(function.__module__), variant)
    dispatcher: Any = numba.njit(function, error_model="numpy")
    if variant is not None:
        with suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _NamedCache(function)
    return dispatcher


@intrinsic(prefer_literal=True)
def stack(_: Any, count: Any) -> Any:
    """Room for a constant number of floats, as in `numba.carray(stack(6), (2, 3))`.

    It costs no allocation and can live in registers, but must not outlive the calling function.
    """

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(types.float64)
        return cgutils.alloca_once(builder, element, size=max(count.literal_value, 1))

    return types.CPointer(types.float64)(count), emit


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
