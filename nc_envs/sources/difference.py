"""Plants given as a difference equation, x(k+1) = f(x(k), u(k), p)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined, kernel_part
from nc_envs.digest import source_digest
from nc_envs.dynamics import Dynamics, Equations, Params, Sizes
from nc_envs.plant import Plant, bounds
from nc_envs.sources.equation import Call, Equation


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference(Dynamics):
    f: Equation
    measure: Equation | None

    @property
    def variant(self) -> str | None:
        measured = self.measure.variant if self.measure else "states"
        source = source_digest(type(self).__module__)
        return self.f.variant and measured and f"{source} {self.f.variant} {measured}"

    def check(self, x0: Array, u0: Array, params: Params, sizes: Sizes) -> None:
        self.f.check(x0, u0, params, sizes.states, "state in x0")
        if self.measure:
            self.measure.check(x0, u0, params, sizes.measured, "output and sensor")
        elif sizes.measured > sizes.states:
            raise ValueError(
                f"There are {sizes.measured} outputs and sensors but only {sizes.states} states: "
                "give measure=fn(x, p)."
            )

    def compiles(self, params: Params, sizes: Sizes) -> bool:
        return all(part.try_compiling(params, sizes) for part in (self.f, self.measure) if part)

    def build(self, params: Params, sizes: Sizes) -> Equations:
        advance = self._advance(self.f.build(params, sizes), sizes)
        if self.measure is None:
            return Equations(advance, _first_states)
        measure = self.measure.build(params, sizes)
        return Equations(advance, inlined(lambda x, p, y: measure(x, x, p, y)))

    def _advance(self, f: Call, sizes: Sizes) -> Callable[..., None]:
        return inlined(lambda x, before, now, p, key: f(x, now, p, x))


@kernel_part
def _first_states(x: Array, p: Record, y: Array) -> None:
    for j in range(len(y)):
        y[j] = x[j]


def plant_of(dynamics: Difference, options: dict[str, Any]) -> Plant:
    """The plant. Outputs that are states start up to a quarter of the way to a set point."""
    plant = Plant(dynamics, **options)
    if plant.start is not None or dynamics.measure:
        return plant
    start = np.array([plant.x0, plant.x0])
    outputs = start[:, : len(plant.outputs)]
    outputs += 0.25 * (np.array(bounds(plant.outputs)) - outputs)
    return plant.replace(start=start)


def from_difference(
    f: Callable[..., Any],
    *,
    dt: float = 1.0,
    delay: float = 0.0,
    measure: Callable[..., Any] | None = None,
    **options: Any,
) -> Plant:
    """A plant whose next state is `f(x, u, p)`. The arguments are those of `from_ode`.

    The dead time must be a whole number of samples.
    """
    measured = None if measure is None else Equation(measure, takes_input=False)
    dynamics = Difference(dt=dt, delay=delay, f=Equation(f), measure=measured)
    if dynamics.fraction:
        raise ValueError(
            f"A difference equation's delay must be a multiple of dt = {dt}, not {delay}."
        )
    return plant_of(dynamics, options)
