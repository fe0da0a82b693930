"""One function of the user's, `f(x, u, p)` or `measure(x, p)`, made callable from compiled code."""

import logging
import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba import carray, literal_unroll, types
from numba.extending import overload

from nc_envs.arrays import Array, Record
from nc_envs.compiled import INTERNAL, compiled, inlined, jitable, stack
from nc_envs.digest import PACKAGES, source_digest
from nc_envs.dynamics import Params, Sizes, params_dtype
from nc_envs.names import unknown
from nc_envs.sources.callback import callback
from nc_envs.sources.snapshot import snapshot

Call = Callable[[Array, Array, Record, Array], None]  # (x, u, p, out)


class Parameters(dict[str, Any]):
    """`p` as plain Python sees it: `p.area` or `p["area"]`."""

    def __init__(self, values: Any) -> None:
        super().__init__(values)
        self.__dict__.update(self)

    def __missing__(self, name: str) -> None:
        raise AttributeError(unknown("parameter", name, self.__dict__))

    __getattr__ = __missing__


class Equation:
    """A function as it was when the plant was built."""

    def __init__(self, function: Any, takes_input: bool = True) -> None:
        if not callable(function):
            raise TypeError(f"Expected a function, not {function!r}.")
        self.function = getattr(function, "py_func", function)
        self.takes_input = takes_input
        self.name = getattr(function, "__name__", type(function).__name__)
        self.ours = (
            isinstance(self.function, FunctionType)
            and (self.function.__module__ or "").partition(".")[0] in PACKAGES
            and "<" not in self.function.__qualname__
        )
        self.frozen = self.function if self.ours else snapshot(self.function)[0]
        self._calls: dict[tuple[np.dtype, Sizes], Call | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _revive, (cloudpickle.dumps(self.frozen), self.takes_input)

    @property
    def variant(self) -> str | None:
        module = self.function.__module__
        return f"{module}.{self.name} {source_digest(module)}" if self.ours else None

    def check(self, x: Array, u: Array, params: Params, length: int, meaning: str) -> None:
        """Try the function in plain Python, where mistakes have clear errors."""
        try:
            with np.errstate(all="ignore"):
                values = self._evaluate(x, u, Parameters(params))
        except Exception as error:
            raise ValueError(
                f"{self.name} failed at x0, given {len(x)} states and {len(u)} inputs: "
                f"{type(error).__name__}: {error}"
            ) from error
        if values.shape != (length,):
            raise ValueError(
                f"{self.name} returned {values.size} values of shape {values.shape}, "
                f"but the length must be {length}: one for each {meaning}."
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} returned NaN or infinity at x0: {values.tolist()}.")

    def build(self, params: Params, sizes: Sizes) -> Call:
        """Compiled where Numba can, and otherwise called back into Python, with a notice."""
        if call := self.try_compiling(params, sizes):
            return call
        notice = "Numba cannot compile %s, so it runs in Python: same results, but slower."
        logging.getLogger("nc_envs").warning(notice, self.name)
        return self._interpreted()

    def try_compiling(self, params: Params, sizes: Sizes) -> Call | None:
        """None if Numba cannot compile the function."""
        if (key := (params_dtype(params), sizes)) not in self._calls:
            self._calls[key] = self._compile(*key)
        return self._calls[key]

    def _compile(self, params: np.dtype, sizes: Sizes) -> Call | None:
        call, vector = self._wrapped(sizes), types.float64[::1]
        if not self.ours:
            signature = (vector, vector, numba.from_dtype(params), vector)
            try:
                call.compile(signature)
            except Exception:  # Numba has many ways to say that it cannot compile something
                return None
        return call

    def _evaluate(self, x: Array, u: Array, p: Parameters) -> Array:
        arguments = (x.copy(), u.copy(), p) if self.takes_input else (x.copy(), p)
        return np.array(self.function(*arguments), float, ndmin=1)

    def _wrapped(self, sizes: Sizes) -> Any:
        function, helpers = (self.frozen, [self.frozen]) if self.ours else snapshot(self.frozen)
        for helper in helpers:
            jitable(helper, boundscheck=not self.ours, forceinline=helper is function)
        states, inputs, takes_input = sizes.states, sizes.inputs, self.takes_input

        def call(x: Array, u: Array, p: Record, out: Array) -> None:
            own_x = carray(stack(states), states)  # copies, which the function may overwrite
            own_u = carray(stack(inputs), inputs)
            for i in range(states):
                own_x[i] = x[i]
            if takes_input:
                for i in range(inputs):
                    own_u[i] = u[i]
                _store(function(own_x, own_u, p), out)
            else:
                _store(function(own_x, p), out)

        return compiled(call, None, _nrt=True, **INTERNAL)

    def _interpreted(self) -> Call:
        def evaluate(x: Array, u: Array, p: Record, out: Array) -> None:
            try:
                named = Parameters(zip(p.dtype.names, p.item(), strict=True))
                out[:] = self._evaluate(x, u, named)
            except ArithmeticError, ValueError:  # where compiled code would give NaN
                out[:] = math.nan

        python = callback(evaluate)
        return jitable(lambda x, u, p, out: python((x, u, p, out)))


def _revive(pickled: bytes, takes_input: bool) -> Equation:
    return Equation(cloudpickle.loads(pickled), takes_input)


def _store(values: Any, out: Array) -> None:
    """Copy a number, tuple, list or array into `out`. A wrong length gives NaN."""
    raise NotImplementedError("only compiled code calls this")


@overload(_store, jit_options={"forceinline": True}, strict=False)
def _store_by_type(values: Any, out: Any) -> Callable[..., None]:
    if isinstance(values, types.Number):
        return lambda values, out: _store_each((values,), out)
    if isinstance(values, types.Tuple):
        return _store_mixed
    return _store_each


@inlined
def _store_each(values: Any, out: Array) -> None:
    for i in range(len(out)):
        out[i] = values[i] if len(values) == len(out) else math.nan


def _store_mixed(values: Any, out: Array) -> None:
    i = 0
    for value in literal_unroll(values):
        out[i] = value
        i += 1  # noqa: SIM113 (Numba cannot enumerate a tuple of mixed types)
