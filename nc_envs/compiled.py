"""How nc-envs uses Numba: one set of options, and a disk cache that cannot go stale."""

import gc
import itertools
import os
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils, event, types
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401 (it defines symbols that loaded code may use)
from numba.extending import intrinsic, register_jitable

from nc_envs.arrays import Array
from nc_envs.digest import SOURCE_DIGEST, digest, source_digest

# For a function that only compiled code calls:
INTERNAL: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def jitable[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Let compiled code call `function`, which stays plain Python for everyone else."""
    return register_jitable(error_model="numpy", **INTERNAL, **options)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Like `jitable`, for a small function in a hot loop."""
    return jitable(function, forceinline=True)


def compiled[F: Callable[..., Any]](function: F, variant: str | None = "", **options: Any) -> F:
    """Compile `function` on its first call, and keep the machine code on disk.

    Numba's cache watches only the function's own file. So an entry is named after all the source
    that the function's module imports, and after `variant`, which must cover whatever a closure
    holds. A variant of None keeps nothing on disk.
    """
    options.setdefault("no_cfunc_wrapper", True)
    dispatcher: Any = numba.njit(function, error_model="numpy", **options)
    if variant is not None:
        with suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _Cache(function, variant)
    return dispatcher


def kernel_part[F: Callable[..., Any]](function: F) -> F:
    """Like `inlined`, for a function that allocates nothing, and is kept on disk by itself.

    A kernel around a user's equations is never kept, but its parts need not be compiled again.
    """
    return compiled(function, forceinline=True, _nrt=False, **INTERNAL)


class _Cache(FunctionCache):
    """A file for each entry, so that processes which compile at once cannot mix theirs up.

    Its name is the function's, a hash of what it is for, and a hash of the code behind it.
    """

    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        super().__init__(function)
        self._source = f"{source_digest(function.__module__)} {variant}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import its whole compiler, which is half of a process's start."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        """Save the entry in place of those from earlier code."""
        with suppress(OSError):  # a full disk costs only a compilation next time
            self._save_overload(sig, data)
            for file in Path(self._cache_path).glob(f"{self._purpose}-*"):
                if self._code not in file.name:
                    file.unlink(missing_ok=True)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        function, level = self._py_func, os.environ.get("NUMBA_OPT")
        target = f"{sig} {codegen.magic_tuple()} {level} {sys.version}"
        variant = SOURCE_DIGEST.sub("", self._source)
        purpose = digest(function.__module__, function.__qualname__, variant, target)
        self._purpose = f"{function.__name__}-{purpose}"
        self._code = digest(self._source, self._impl.filename_base)
        name = f"{self._purpose}-{self._code}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, source_stamp=name)
        return sig


class _NoCollecting(event.Listener):
    """Pauses the garbage collector during a compilation, of which it would take an eighth."""

    def __init__(self) -> None:
        self._was_on: list[bool] = []

    def on_start(self, _: event.Event) -> None:
        self._was_on.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: event.Event) -> None:
        if self._was_on.pop():
            gc.enable()


def _name_uniquely() -> None:
    """Numba numbers its symbols from 1, so two that were cached by two processes could collide."""
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


event.register("numba:compile", _NoCollecting())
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


@inlined
def row_dot(matrix: Array, i: int, vector: Array) -> float:
    """`matrix[i] @ vector`, without the cost of a view and of BLAS."""
    total = 0.0
    for j in range(matrix.shape[1]):
        total += matrix[i, j] * vector[j]
    return total
