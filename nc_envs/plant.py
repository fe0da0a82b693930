"""The plant record: equations, parameters and limits, and nothing of the task."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nc_envs.arrays import Array
from nc_envs.checks import floats, mapping, refusal, whole
from nc_envs.dynamics import Dynamics, Params, Sizes
from nc_envs.names import require_known
from nc_envs.simulation import simulate

MAX_STATES, MAX_CHANNELS = 400, 64
Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False, repr=False)
class Plant:
    """A system to control. Build one with `from_ode`, `from_difference`, `from_tf` and so on.

    Attributes:
        x0: The state at the start.
        inputs: Each actuator's limits.
        outputs: For each controlled output, the range from which set points are drawn.
        params: Numbers, which vary from episode to episode, and arrays, which do not.
        sensors: Further measurements and their usual ranges. They follow the outputs.
        u0: The input before the start. By default zero, or mid-range where zero is out of limits.
        start: The lowest and the highest start state. By default every episode starts at `x0`.
        fixed: Parameters that neither spread nor drift.
        wrap: Outputs that are angles in radians, whose errors take the short way round.
        safety: Limits on outputs or sensors. Leaving them fails the episode.
        inner: For an output, the sensor on which a cascade's inner loop should close.
        loads: Parameters that disturbances move, instead of the inputs, and the range of each.
        faults: Parameters, 1 when healthy, that faults reduce, instead of an input's effect.
        covered: For an identified model, the output ranges that its data covered.
        horizon: The steps in an episode.
        hold: The fewest and the most steps for which a set point is held.
        sketch: Maps outputs `(..., ny)` to a line `(..., points, 2)` within ±1, for pictures.
    """

    dynamics: Dynamics
    x0: Any
    inputs: Ranges
    outputs: Ranges
    params: Params = field(default_factory=dict)
    sensors: Ranges = field(default_factory=dict)
    u0: Any = None
    start: Any = None
    fixed: Collection[str] = ()
    wrap: Collection[str] = ()
    safety: Ranges = field(default_factory=dict)
    inner: Mapping[str, str] = field(default_factory=dict)
    loads: Mapping[str, float] = field(default_factory=dict)
    faults: Collection[str] = ()
    covered: Ranges = field(default_factory=dict)
    horizon: int = 200
    hold: tuple[int, int] = (20, 60)
    sketch: Callable[[Array], Array] | None = None

    def __post_init__(self) -> None:
        for kind in ("inputs", "outputs", "sensors", "safety", "covered"):
            self._set(kind, _ranges(kind, getattr(self, kind)))
        for kind in ("fixed", "wrap", "faults"):
            self._set(kind, _names(kind, getattr(self, kind)))
        params = mapping("params", self.params or {})
        self._set("params", {name: _value(name, value) for name, value in params.items()})
        self._set("x0", _vector("x0", self.x0))
        self._check_sizes()
        self._check_names()
        self.dynamics.check(self.x0, self.rest, self.params, self.sizes)

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.inputs), ", ".join(self.outputs)
        return f"<Plant: {inputs} to {outputs}, {len(self.x0)} states, dt={self.dt:g}>"

    def __deepcopy__(self, memo: Any) -> Self:
        """A plant never changes, and its function may hold what cannot be copied."""
        return self

    @property
    def dt(self) -> float:
        return self.dynamics.dt

    @property
    def delay(self) -> float:
        return self.dynamics.delay

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.x0), len(self.inputs), len(self.outputs) + len(self.sensors))

    @property
    def numbers(self) -> dict[str, float]:
        """The parameters that are single numbers."""
        return {name: value for name, value in self.params.items() if np.ndim(value) == 0}

    @property
    def rest(self) -> Array:
        """The input before the start."""
        return input_at_rest(self.inputs, self.u0)

    @property
    def start_bounds(self) -> tuple[Array, Array]:
        ends = (self.x0, self.x0) if self.start is None else floats("start", self.start)
        if len(ends) != 2:
            raise refusal("start", "(lowest state, highest state)", self.start)
        low, high = ends
        return _vector("start", low, len(self.x0)), _vector("start", high, len(self.x0))

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. `params`, `inputs` and `outputs` change name by name."""
        for kind in {"params", "inputs", "outputs", "sensors"} & changes.keys():
            require_known(f"name in {kind}", mapping(kind, changes[kind]), getattr(self, kind))
            changes[kind] = {**getattr(self, kind), **changes[kind]}
        return replace(self, **changes)

    def error(self, reference: Array, output: Array) -> Array:
        """`reference - output`, over the last axis, with wrapped angles taken the short way."""
        error = np.subtract(reference, output)
        wrapped = [name in self.wrap for name in self.outputs]
        return np.where(wrapped, (error + math.pi) % math.tau - math.pi, error)

    def simulate(self, u: ArrayLike, u0: ArrayLike | None = None) -> Array:
        """The outputs `(T, ny)` for physical inputs `(T, nu)`, with nominal parameters, no noise.

        Row k is the output at time k·dt, before input k acts. Inputs are held to their limits.
        """
        inputs = floats("u", u)
        if inputs.ndim == 1 and len(self.inputs) == 1:
            inputs = inputs[:, None]
        if inputs.ndim != 2 or inputs.shape[1] != len(self.inputs):
            raise ValueError(f"u must have shape (T, {len(self.inputs)}), not {inputs.shape}.")
        if np.isnan(inputs).any():
            raise ValueError(f"u is NaN in row {np.isnan(inputs).any(1).argmax()}.")
        rest = self.rest if u0 is None else self.replace(u0=u0).rest
        inputs = np.clip(inputs, *bounds(self.inputs))
        measured = simulate(self.dynamics, self.params, self.sizes, self.x0, rest, inputs)
        return measured[:, : len(self.outputs)].copy()

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_sizes(self) -> None:
        states, inputs, measured = self.sizes
        if not (inputs and self.outputs and states):
            raise ValueError("A plant needs at least one state in x0, one input and one output.")
        if states > MAX_STATES or max(inputs, measured) > MAX_CHANNELS:
            raise ValueError(
                f"A plant may have {MAX_STATES} states, {MAX_CHANNELS} inputs and {MAX_CHANNELS} "
                f"measurements; this one has {states}, {inputs} and {measured}."
            )
        if np.any(np.greater(*self.start_bounds)):
            raise ValueError("start must be (lowest state, highest state), but is reversed.")
        whole("horizon", self.horizon, 1, 10**7)
        hold = floats("hold", self.hold)
        if hold.shape != (2,) or not 1 <= hold[0] <= hold[1] <= 10**9:
            raise refusal("hold", "(fewest, most) steps, from 1 up", self.hold)

    def _check_names(self) -> None:
        if shared := self.outputs.keys() & self.sensors.keys():
            raise ValueError(f"{shared.pop()!r} is both an output and a sensor.")
        if not (self.sketch is None or callable(self.sketch)):
            raise refusal("sketch", "a function", self.sketch)
        require_known("sensor in inner", mapping("inner", self.inner).values(), self.sensors)
        require_known("output or sensor in safety", self.safety, {**self.outputs, **self.sensors})
        floats("loads", list(mapping("loads", self.loads).values()))
        for kind in ("wrap", "inner", "covered"):
            require_known(f"output in {kind}", getattr(self, kind), self.outputs)
        for kind in ("fixed", "loads", "faults"):
            require_known(f"parameter in {kind}", getattr(self, kind), self.numbers)


def bounds(ranges: Ranges) -> tuple[Array, Array]:
    """The lows and the highs."""
    low, high = np.array(list(ranges.values()), float).reshape(-1, 2).T
    return low, high


def input_at_rest(inputs: Ranges, u0: Any) -> Array:
    """`u0`, checked. Without one, zero, or mid-range where zero is out of limits."""
    low, high = bounds(inputs)
    if u0 is None:
        return np.where((low <= 0) & (high >= 0), 0.0, (low + high) / 2)
    u0 = _vector("u0", u0, len(low))
    if np.any((u0 < low) | (u0 > high)):
        raise ValueError(f"u0 = {u0.tolist()} is outside the input limits.")
    return u0


def _names(kind: str, names: Any) -> tuple[str, ...]:
    if not isinstance(names, Iterable):
        raise refusal(kind, "a list of names", names)
    return (names,) if isinstance(names, str) else tuple(names)


def _ranges(kind: str, ranges: Any) -> Ranges:
    if not isinstance(ranges, Mapping) or any(
        floats(kind, r).shape != (2,) for r in ranges.values()
    ):
        raise refusal(kind, "a dict such as {'name': (low, high)}", ranges)
    ranges = {str(name): (float(low), float(high)) for name, (low, high) in ranges.items()}
    for name, (low, high) in ranges.items():
        if not low < high:
            raise ValueError(f"{kind}: the limits of {name!r} are reversed or equal: {low, high}.")
        if kind != "safety" and not math.isfinite(high - low):
            raise ValueError(f"{kind}: the limits of {name!r} must be finite, not {low, high}.")
    return ranges


def _value(name: str, value: Any) -> float | Array:
    array = np.array(value)
    if not str(name).isidentifier():
        raise ValueError(
            f"The parameter name {name!r} must be an identifier, to be read as p.name."
        )
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"Parameter {name!r} must be a finite number or array, not {value!r}.")
    return array.astype(float) if array.ndim else float(array)


def _vector(name: str, values: Any, size: int | None = None) -> Array:
    vector = floats(name, values)
    if vector.ndim != 1 or not np.isfinite(vector).all() or size not in (None, len(vector)):
        raise refusal(name, f"{size or 'a list of'} finite numbers", values)
    return vector
