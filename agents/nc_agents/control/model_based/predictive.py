"""Predictive control over the neural model, with the optimiser that the oracle uses.

It minimises the task's own cost, with the effort weight that the rewards showed. Sensors are kept
within what the model has seen of them, since it knows nothing of what lies beyond.
"""

from collections.abc import Mapping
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
TUNING = 45  # episodes, for a plant with one input
SHORT, LONG = 10, 25  # horizons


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
        references = self.layout.part(obs, "reference")[:, self.rows]
        for row in zip(self.gains[:, 0], self.state[:, 0], references, strict=True):
            self._improve(*row)
        return self.state["plan"][:, 0, 0].astype(np.float32)

    def _improve(self, gains: Record, state: Record, wanted: Array) -> None:
        problem, outputs, steps = self.problem, wanted.shape[1], int(gains["horizon"])
        problem.x[:-1], problem.queue[0] = state["ahead"], state["queue"][0]
        self.weights[:], plan, targets = state["weights"], state["plan"][:steps], problem.targets
        low, high = self.model["seen"][:, outputs:]
        room = gains["room"] * (high - low)
        targets[:, :outputs] = wanted
        targets[:, outputs::2], targets[:, outputs + 1 :: 2] = low - room, high + room
        effort = gains["caution"] * self.model["effort"][0] / len(problem.offset)
        plan[:-1] = plan[1:]
        problem = problem._replace(effort=effort, targets=targets[:steps])
        optimise(self.step, problem, plan, int(gains["iterations"]))


class Predictive(ModelBased):
    """Receding-horizon optimisation over a neural model that adapts in the loop."""

    @dataclass(frozen=True)
    class Settings(Wandering):
        """
        Attributes:
            horizon: The samples that are planned, after the dead time. By default 10 or 25.
            iterations: The fine improvements of the plan in a sample, after one coarse one.
            caution: A factor on the cost of moving an input, against chasing noise.
            room: How far a sensor may pass the range that the model has seen, as a share of it.
        """

        horizon: int | None = within(None, 1, 200, search=(5, 20))
        iterations: int = within(1, 0, 100)
        caution: float | None = tuned(2.0, 0.3, 100)
        room: float | None = tuned(0.0, -0.3, 0.3)

    step, rates, traced = look_only, ("wander", "bias_wander"), ("context",)

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.law = Planning(**vars(self.law))

    def _memory(self) -> dict[str, Any]:
        plan = np.tile(self.layout.rest, (self.settings.horizon or LONG, 1))
        return super()._memory() | {"plan": plan}

    def _initial(self) -> dict[str, Any]:
        return {"horizon": float(SHORT)} | super()._initial()

    def _rehearsed(self, first: Array, design: Design) -> list[Array]:
        """The long horizon is taken only where the twin shows that it is worth its time."""
        if self.settings.horizon:
            return [first]
        both = np.array([first, first])
        both["horizon"][1] = LONG
        with design.free(4 * design.horizon) as free:
            short, long = free.rollout(
                design.on(free, self.law), both, free.seeds(2), design.horizon
            )
        return [both[int(long.sum() < 0.9 * short.sum())]]

    def _tune(self, experience: Experience, starts: list[Array]) -> Array:
        """A plan takes hundreds of times as long as a law, so the search is short."""
        knobs = [k for k in self._knobs(starts[0]) if self.layout.sensor_names or k.field != "room"]
        steps = TUNING // min(len(self.layout.rest), 3) * (experience.horizon or 200)
        return climb(experience, self.law, starts[0], knobs, steps)

    def _fill(self, gains: Array, arrays: Mapping[str, Array]) -> None:
        super()._fill(gains, arrays)
        if gains["horizon"][0] not in (SHORT, LONG, self.settings.horizon):
            raise IndexError("the horizon is out of range")
