"""Plants given as a differential equation, dx/dt = f(x, u, p)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nc_envs.arrays import Array, Record
from nc_envs.checks import number, whole
from nc_envs.compiled import inlined
from nc_envs.dynamics import Sizes
from nc_envs.names import require_known
from nc_envs.plant import Plant, bounds
from nc_envs.sources.difference import Difference, plant_of
from nc_envs.sources.equation import Call, Equation
from nc_envs.sources.solver import Accuracy, integrator


@dataclass(frozen=True, eq=False, kw_only=True)
class Ode(Difference):
    work = 4
    accuracy: Accuracy

    @property
    def variant(self) -> str | None:
        return (code := super().variant) and f"{code} {self.dt} {self.fraction} {self.accuracy}"

    def _advance(self, f: Call, sizes: Sizes) -> Callable[..., None]:
        integrate = integrator(f, sizes.states, self.dt, self.accuracy)
        early, late = self.fraction * self.dt, (1 - self.fraction) * self.dt

        def advance(x: Array, before: Array, now: Array, p: Record, key: int) -> None:
            if early:
                integrate(x, before, p, early)
            integrate(x, now, p, late)

        return inlined(advance)


def from_ode(
    f: Callable[..., Any],
    *,
    dt: float,
    delay: float = 0.0,
    measure: Callable[..., Any] | None = None,
    tolerance: float = 1e-7,
    substeps: int = 1,
    solver: str = "auto",
    **options: Any,
) -> Plant:
    """A plant whose state moves as dx/dt = `f(x, u, p)`, with the input held between samples.

    Args:
        f: Plain Python. `x` and `u` are arrays, and `p.name` is a parameter. It returns a tuple
            (the fastest), a list or an array.
        dt: The sample time.
        delay: The dead time, in the unit of `dt`. A fraction of a sample is exact too.
        measure: `measure(x, p)` returns the outputs, then the sensors. By default they are the
            first states.
        tolerance: The solver's relative error in a step. It chooses its own steps to meet this.
        substeps: The fewest solver steps in a sample.
        solver: "auto" turns to the stiff solver in any sample that needs it. "stiff" begins there.
        **options: The fields of `Plant`. `x0`, `inputs` and `outputs` are required.
    """
    require_known("solver", [solver], ("auto", "stiff"))
    tolerance = number("tolerance", tolerance, 1e-13, 0.01)
    substeps = whole("substeps", substeps, 1, 1000)
    measured = None if measure is None else Equation(measure, takes_input=False)
    parts: dict[str, Any] = {"dt": dt, "delay": delay, "f": Equation(f), "measure": measured}
    low, high = bounds(Plant(Difference(**parts), **options).outputs)
    negligible = 1e-3 * min(1.0, float(min(high - low)))
    accuracy = Accuracy(tolerance, negligible, substeps, stiff=solver == "stiff")
    return plant_of(Ode(**parts, accuracy=accuracy), options)
