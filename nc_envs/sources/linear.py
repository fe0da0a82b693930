"""Linear plants, discretised exactly, and python-control's systems."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import carray
from numpy.typing import ArrayLike
lazy from scipy.linalg import block_diag, expm
lazy from scipy.signal import tf2ss

from nc_envs.arrays import Array, Record
from nc_envs.checks import floats
from nc_envs.compiled import inlined, row_dot, stack
from nc_envs.digest import source_digest
from nc_envs.dynamics import Dynamics, Equations, Params, Sizes
from nc_envs.plant import MAX_STATES, Plant
from nc_envs.sources.difference import from_difference
from nc_envs.sources.ode import from_ode


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Dynamics):
    """x(k+1) = A x + B_before u_before + B_now u_now and y = C x. The matrices are parameters."""

    @property
    def variant(self) -> str:
        return source_digest(__name__)

    def check(self, x0: Array, u0: Array, params: Params, sizes: Sizes) -> None:
        found = (params["B_now"].shape[1], len(params["C"]))
        if found != (sizes.inputs, sizes.measured):
            raise ValueError(
                f"The system has {found[0]} inputs and {found[1]} outputs, but {sizes.inputs} "
                f"inputs and {sizes.measured} outputs and sensors are named."
            )

    def build(self, params: Params, sizes: Sizes) -> Equations:
        states = sizes.states

        def advance(x: Array, before: Array, now: Array, p: Record, key: int) -> None:
            new = carray(stack(states), states)
            for i in range(states):
                new[i] = row_dot(p.A, i, x) + row_dot(p.B_before, i, before)
                new[i] += row_dot(p.B_now, i, now)
            for i in range(states):
                x[i] = new[i]

        return Equations(inlined(advance), _measure)


@inlined
def _measure(x: Array, p: Record, y: Array) -> None:
    for i in range(len(y)):
        y[i] = row_dot(p.C, i, x)


def from_tf(
    num: ArrayLike, den: ArrayLike, *, dt: float, delay: float = 0.0, **options: Any
) -> Plant:
    """The continuous transfer function num(s)/den(s)·exp(−delay·s), highest power first.

    It starts with zero state. `options` are the fields of `Plant`: `inputs` and `outputs` at least.
    """
    return _from_matrices(_realise(num, den), Linear(dt=dt, delay=delay), False, options)


def from_control(
    system: Any, *, dt: float | None = None, delay: float = 0.0, **options: Any
) -> Plant:
    """A python-control transfer function, state space or nonlinear system, of any size.

    A discrete system brings its own `dt`. `x0` is zero unless given. A nonlinear system must not
    depend on time, nor its outputs directly on its inputs; its parameters become the plant's.
    """
    import control

    if not isinstance(system, control.TransferFunction | control.NonlinearIOSystem):
        raise TypeError(f"Expected a python-control system, not a {type(system).__name__}.")
    discrete = system.isdtime(strict=True)
    own_dt = system.dt if discrete and system.dt is not True else None
    if dt and own_dt and not np.isclose(dt, own_dt):
        raise ValueError(f"The system is sampled at {own_dt}, but dt is {dt}.")
    if (dt := own_dt or dt) is None:
        raise ValueError("Give the sample time, dt.")
    if isinstance(system, control.TransferFunction):
        matrices = _realise_each(system.num, system.den)
    elif isinstance(system, control.StateSpace):
        matrices = system.A, system.B, system.C, system.D
    else:
        return _from_nonlinear(system, discrete, {"dt": dt, "delay": delay, **options})
    return _from_matrices(matrices, Linear(dt=dt, delay=delay), discrete, options)


def _realise(num: ArrayLike, den: ArrayLike) -> tuple[Array, ...]:
    """A, B, C, D of one transfer function."""
    top, bottom = (np.trim_zeros(_polynomial(part), "f") for part in (num, den))
    _require_order(len(bottom) - 1)
    if not (len(bottom) and np.isfinite(top).all() and np.isfinite(bottom).all()):
        raise ValueError("num and den must be finite coefficients, and den not all zero.")
    if len(top) > len(bottom):
        raise ValueError("The transfer function is improper: it has more zeros than poles.")
    a, b, c, d = tf2ss(top / top[0] if len(top) else 1.0, bottom / bottom[0])
    gain = top[0] / bottom[0] if len(top) else 0.0  # tf2ss would round tiny coefficients to zero
    return a, b, gain * c, gain * d


def _polynomial(coefficients: ArrayLike) -> Array:
    if (found := floats("num and den", coefficients)).size != found.shape[-1]:
        raise ValueError("num and den are one polynomial each. For more, use from_control.")
    return found.ravel()


def _realise_each(nums: list[list[Array]], dens: list[list[Array]]) -> tuple[Array, ...]:
    """A, B, C, D of a matrix of transfer functions, each with states of its own."""
    outputs, inputs = len(nums), len(nums[0])
    parts = [_realise(nums[i][j], dens[i][j]) for i in range(outputs) for j in range(inputs)]
    a, b, c, d = (block_diag(*blocks) for blocks in zip(*parts, strict=True))
    spread, gather = np.tile(np.eye(inputs), (outputs, 1)), np.eye(outputs).repeat(inputs, axis=1)
    return a, b @ spread, gather @ c, gather @ d @ spread


def _from_matrices(
    matrices: tuple[Array, ...], dynamics: Linear, discrete: bool, options: dict[str, Any]
) -> Plant:
    a, b, c, d = (np.array(matrix, float) for matrix in matrices)
    states, inputs = b.shape
    _require_order(states)
    if "params" in options:
        raise ValueError("A linear system takes no params: `drift` moves its input gain.")
    if discrete and dynamics.fraction:
        raise ValueError(f"A discrete system's delay must be a multiple of dt = {dynamics.dt}.")
    x0 = floats("x0", options.pop("x0", np.zeros(states)))
    if x0.shape != (states,):
        raise ValueError(f"x0 must have the length of the system's state, {states}.")
    before = np.zeros_like(b)
    if not discrete:
        early, before = _hold(a, b, dynamics.fraction * dynamics.dt)
        late, b = _hold(a, b, (1 - dynamics.fraction) * dynamics.dt)
        a, before = late @ early, late @ before
    if not d.any():
        return Plant(
            dynamics, x0, params={"A": a, "B_before": before, "B_now": b, "C": c}, **options
        )
    # An output is measured just before the next input acts, so the last input joins the state.
    params = {
        "A": np.pad(a, (0, inputs)),
        "B_before": np.pad(before, ((0, inputs), (0, 0))),
        "B_now": np.vstack([b, np.eye(inputs)]),
        "C": np.hstack([c, d]),
    }
    plant = Plant(dynamics, np.pad(x0, (0, inputs)), params=params, **options)
    return plant.replace(x0=[*x0, *plant.rest])


def _require_order(states: int) -> None:
    if states > MAX_STATES:
        raise ValueError(f"A plant may have {MAX_STATES} states; this system has {states:,}.")


def _hold(a: Array, b: Array, span: float) -> tuple[Array, Array]:
    """The exact effect of the state, and of an input held for `span`."""
    both = expm(np.pad(np.hstack([a, b]), ((0, b.shape[1]), (0, 0))) * span)
    return both[: len(a), : len(a)], both[: len(a), len(a) :]


def _from_nonlinear(system: Any, discrete: bool, options: dict[str, Any]) -> Plant:
    numbers = {name: v for name, v in system.params.items() if isinstance(v, int | float)}
    options = {"x0": np.zeros(system.nstates), **options}
    options["params"] = numbers | options.get("params", {})
    idle = np.zeros(system.ninputs)

    def update(x: Array, u: Array, p: Any) -> Array:
        return system.dynamics(0.0, x, u, dict(p))

    def measure(x: Array, p: Any) -> Array:
        return system.output(0.0, x, idle, dict(p))

    plant = (from_difference if discrete else from_ode)(update, measure=measure, **options)
    x, u, params = plant.x0, plant.rest + 0.37, dict(plant.params)
    if not np.array_equal(system.output(0.0, x, u, params), measure(x, params)):
        raise ValueError("The system's outputs depend directly on its inputs: add a sensor lag.")
    if not np.array_equal(system.dynamics(123.4, x, u, params), update(x, u, params), True):
        raise ValueError("The system depends on time: make time a state whose derivative is 1.")
    return plant
