"""How nc-envs uses Numba: one set of options, and a disk cache that cannot go stale."""

import itertools
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import cgutils, types
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import intrinsic, register_jitable

from nc_envs.digest import digest, source_digest

F = TypeVar("F", bound=Callable[..., Any])
# For a function that only compiled code calls:
INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def jitable(function: F) -> F:
    """Let compiled code call `function`, which stays plain Python for everyone else."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: F) -> F:
    """Like `jitable`, for a small function in a hot loop."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


def compiled(function: F, variant: str | None = "", **options: Any) -> F:
    """Compile `function` on its first call, and keep the machine code on disk.

    Numba's cache watches only the function's own file. So an entry is named after all the source
    that the function's module imports, and after `variant`, which must cover whatever a closure
    holds. A variant of None keeps nothing on disk.
    """
    dispatcher: Any = numba.njit(function, error_model="numpy", **options)
    if variant is not None:
        with suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _Cache(function, variant)
    return dispatcher


def kernel_part(function: F) -> F:
    """Like `inlined`, for a function that allocates nothing, and is kept on disk by itself.

    A kernel around a user's equations is never kept, but its parts need not be compiled again.
    """
    return compiled(function, forceinline=True, _nrt=False, **INTERNAL)


class _Cache(FunctionCache):
    """A file for each entry, so that processes which compile at once cannot mix theirs up."""

    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        super().__init__(function)
        self._source = source_digest(function.__module__) + variant

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        name = digest(self._source, str(sig), str(codegen.magic_tuple()))
        base = f"{self._py_func.__name__}-{digest(self._impl.filename_base, name)}"
        self._cache_file = IndexDataCacheFile(self._cache_path, base, source_stamp=name)
        return sig


def _name_uniquely() -> None:
    """Numba numbers its symbols from 1, so two that were cached by two processes could collide."""
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_name_uniquely()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_name_uniquely)


def _stack(_: Any, count: Any) -> Any:
    """Room for a constant number of floats, as in `numba.carray(stack(6), (2, 3))`.

    It costs no allocation and can live in registers, but must not outlive the calling function.
    """

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(types.float64)
        return cgutils.alloca_once(builder, element, size=max(count.literal_value, 1))

    return types.CPointer(types.float64)(count), emit


stack: Any = intrinsic(prefer_literal=True)(_stack)


@inlined
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
