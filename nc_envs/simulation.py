"""Compiling a plant's equations once per process, and running them open loop."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled
from nc_envs.dynamics import Dynamics, Equations, Params, Sizes, params_dtype, params_holder

_blocks = itertools.count()


def new_keys(count: int) -> range:
    """Row keys that nothing else in this process has."""
    first = next(_blocks) << 24
    return range(first, first + count)


@dataclass(frozen=True)
class _Recipe:
    """Equal for plants whose compiled code is the same, as for the copies that a worker is sent."""

    identity: tuple[Any, ...]
    dynamics: Dynamics = field(compare=False)
    params: Params = field(compare=False)
    sizes: Sizes


def specialise[T](
    build: Callable[[Equations, str | None], T], dynamics: Dynamics, params: Params, sizes: Sizes
) -> T:
    """`build(equations, variant)`, made once for each plant. See `compiled` for `variant`."""
    identity = (dynamics.variant or dynamics.token, params_dtype(params))
    return _specialise(build, _Recipe(identity, dynamics, params, sizes))


@lru_cache(maxsize=256)
def _specialise(build: Callable[[Equations, str | None], Any], recipe: _Recipe) -> Any:
    variant = recipe.dynamics.variant and f"{recipe.identity}{recipe.sizes}"
    return build(_equations(recipe), variant)


@lru_cache(maxsize=256)
def _equations(recipe: _Recipe) -> Equations:
    return recipe.dynamics.build(recipe.params, recipe.sizes)


def _open_loop(equations: Equations, variant: str | None) -> Callable[..., int]:
    advance, measure = equations

    def run(holder: Array, x: Array, u: Array, y: Array, key: int) -> int:
        """Fill `y`, and return the number of rows before the first that is not finite."""
        p = holder[0].p
        for k in range(len(y)):
            if k:
                advance(x, u[k - 1], u[k], p, key)
            measure(x, p, y[k])
            for j in range(y.shape[1]):
                if not math.isfinite(y[k, j]):
                    return k
        return len(y)

    return compiled(run, variant)


@dataclass(frozen=True)
class _Transition:
    dtype: np.dtype

    def __call__(self, equations: Equations, variant: str | None) -> Callable[..., None]:
        (advance, measure), dtype = equations, self.dtype

        def step(x: Array, before: Array, now: Array, numbers: Array, y: Array) -> None:
            p = numbers.view(dtype)[0]
            advance(x, before, now, p, 0)
            measure(x, p, y)

        return compiled(step, variant, no_cfunc_wrapper=False)  # it is called by its address


def transition(dynamics: Dynamics, params: Params, sizes: Sizes) -> tuple[Any, Array]:
    """`step(x, before, now, numbers, y)`, and the nominal `numbers`: the parameters, flattened.

    The step advances `x` and measures `y`. It has one signature for all plants, so an optimiser
    that is given it is compiled only once.
    """
    numbers = np.frombuffer(params_holder(params)["p"].tobytes()).copy()
    return specialise(_Transition(params_dtype(params)), dynamics, params, sizes), numbers


def simulate(
    dynamics: Dynamics, params: Params, sizes: Sizes, x0: Array, rest: Array, u: Array
) -> Array:
    """The outputs and sensors before each input acts."""
    run = specialise(_open_loop, dynamics, params, sizes)
    delayed = np.ascontiguousarray(np.vstack([np.tile(rest, (dynamics.lag + 1, 1)), u]))
    y = np.empty((len(u), sizes.measured))
    keys = new_keys(1)
    try:
        good = run(params_holder(params), x0.copy(), delayed, y, keys[0])
    finally:
        dynamics.release(keys)
    if good < len(y):
        raise ValueError(
            f"The plant has no finite output at row {good} (time {good * dynamics.dt:g}): its "
            "state diverged or left its equations' domain. If it is sound there, set a smaller dt."
        )
    return y
