"""Predictive control over the neural model, with the optimiser that the oracle uses.

It minimises the task's own cost, with the effort weight that the rewards showed. Sensors are kept
within what the model has seen of them, since it knows nothing of what lies beyond.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.law import Controller, Law
from nc_agents.control.model_based.base import ModelBased
from nc_agents.control.model_based.identifier import Wandering, look
from nc_agents.control.mpc import Horizon, optimise
from nc_agents.control.pid.design import Design
from nc_agents.control.regulator import tuned
from nc_agents.control.twin import twin
from nc_agents.control.twin.model import Shape
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.settings import within
from nc_agents.tuning import climb
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.dynamics import Sizes, params_dtype
from nc_envs.simulation import transition
from nc_envs.sources.difference import Difference
from nc_envs.sources.equation import Equation

FENCE = 3.0  # the cost of each unit by which a sensor passes its band
TUNING = 20  # episodes


@inlined
def look_only(seen: Record, model: Record, gains: Record, state: Record, action: Array) -> None:
    look(seen, model, gains, state)


class Planning(Law):
    def controller(self, gains: Array) -> Controller:
        return Planner(self, gains)


class Planner(Controller):
    """After the identifier's compiled step, it improves each episode's plan."""

    def __init__(self, law: Law, gains: Array) -> None:
        super().__init__(law, gains)
        models: Any = law.model
        self.layout, self.model, shape = law.layout, models[0], Shape.of(law.layout)
        params = twin.parameters(models, law.blank["weights"][None])
        dynamics = Difference(dt=1.0, f=Equation(twin.step), measure=None)
        sizes = Sizes(shape.states + 1, shape.inputs, shape.signals)
        self.step, numbers = transition(dynamics, params, sizes)
        self.weights = numbers.view(params_dtype(params))["variants"][0, 0]
        outputs, steps = len(law.layout.output_names), law.blank["plan"].shape[0]
        signals = np.append(np.arange(outputs), np.arange(outputs, shape.signals).repeat(2))
        self.rows = np.minimum(shape.lag + 1 + np.arange(steps), law.layout.preview)
        self.problem = Horizon(
            x=np.zeros(sizes.states),
            numbers=numbers,
            offset=np.zeros(shape.inputs),
            slope=np.ones(shape.inputs),
            queue=np.zeros((1, shape.inputs)),
            measured=shape.signals,
            fractional=False,
            signals=signals,
            weights=np.where(signals < outputs, 1.0, FENCE / 2) / outputs,
            turns=self.model["turns"][signals],
            targets=np.zeros((steps, len(signals))),
            effort=0.0,
        )

    def __call__(self, obs: Array) -> Array:
        super().__call__(obs)
        problem, outputs = self.problem, len(self.layout.output_names)
        low, high = self.model["seen"][:, outputs:]
        references = self.layout.part(obs, "reference")[:, self.rows]
        for gains, state, wanted in zip(
            self.gains[:, 0], self.state[:, 0], references, strict=True
        ):
            problem.x[:-1], problem.queue[0] = state["ahead"], state["queue"][0]
            self.weights[:], plan, room = (
                state["weights"],
                state["plan"],
                gains["room"] * (high - low),
            )
            problem.targets[:, :outputs] = wanted
            problem.targets[:, outputs::2], problem.targets[:, outputs + 1 :: 2] = (
                low - room,
                high + room,
            )
            effort = gains["caution"] * self.model["effort"][0] / len(problem.offset)
            plan[:-1] = plan[1:]
            optimise(self.step, problem._replace(effort=effort), plan, int(gains["iterations"]))
        return self.state["plan"][:, 0, 0].astype(np.float32)


class Predictive(ModelBased):
    """Receding-horizon optimisation over a neural model that adapts in the loop."""

    @dataclass(frozen=True)
    class Settings(Wandering):
        """
        Attributes:
            horizon: The samples that are planned, after the dead time.
            iterations: The fine improvements of the plan in a sample, after one coarse one.
            caution: A factor on the cost of moving an input, against chasing noise.
            room: How far a sensor may pass the range that the model has seen, as a share of it.
        """

        horizon: int = within(10, 1, 200, search=(5, 20))
        iterations: int = within(1, 0, 100)
        caution: float | None = tuned(2.0, 0.3, 100)
        room: float | None = tuned(0.0, -0.3, 0.3)

    step, rates, traced = look_only, ("wander", "bias_wander"), ("context",)

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.law = Planning(**vars(self.law))

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | {"plan": np.tile(self.layout.rest, (self.settings.horizon, 1))}

    def _rehearsed(self, first: Array, design: Design) -> list[Array]:
        return [first]

    def _tune(self, experience: Experience, starts: list[Array]) -> Array:
        """A plan takes a thousand times as long as a law, so the search is short."""
        knobs = [k for k in self._knobs(starts[0]) if self.layout.sensor_names or k.field != "room"]
        return climb(experience, self.law, starts[0], knobs, TUNING * (experience.horizon or 200))
