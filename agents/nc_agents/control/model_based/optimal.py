"""Optimal decision control: a policy network, trained for long-run cost through the model.

The policy sees the state, the whole preview and the model's contexts. Its weights stay as they are
in the loop; it adapts because the identifier tells it which plant it is driving.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from nc_agents.control.model_based import actor, through_model
from nc_agents.control.model_based.actor import decide, emit
from nc_agents.control.model_based.base import ModelBased
from nc_agents.control.model_based.identifier import Wandering, look, reference
from nc_agents.control.pid.design import Design
from nc_agents.control.regulator import tuned
from nc_agents.control.twin.model import Shape
from nc_agents.excitation import steps
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined

MAX_PREVIEW = 20  # samples that a network is shown


@dataclass(frozen=True)
class Schooling:
    """
    Attributes:
        hidden: The units of each of the network's hidden layers.
        updates: The training steps on the twin; fewer after a very small budget.
        blend: The share of the way to the network's answer that the input goes in a sample.
    """

    hidden: tuple[int, ...] = within((20,), 1, 256)
    updates: int = within(2_500, 1, 10**7, search=(1_000, 10_000))
    blend: float | None = tuned(1.0, 0.3, 1.1)


@inlined
def optimal_law(seen: Record, model: Record, gains: Record, state: Record, action: Array) -> None:
    look(seen, model, gains, state)
    for row in range(len(state.wanted)):
        for o in range(state.wanted.shape[1]):
            state.wanted[row, o] = reference(seen, state, row + 1, o)
    decide(model, state, state.ahead)
    emit(state, action, gains.blend)


class Schooled(ModelBased):
    """A controller whose network is trained through the twin."""

    informed: ClassVar[bool]  # of the contexts
    knee: ClassVar[float]  # as in `through_model.Batch`

    def _memory(self) -> dict[str, Any]:
        rows = min(max(self.layout.preview - Shape.of(self.layout).lag, 1), MAX_PREVIEW)
        return super()._memory() | actor.memory(
            self.layout, rows, self.settings.hidden, self.informed
        )

    def _references(self, design: Design) -> Array:
        hold = max(design.horizon // 14, 1), max(design.horizon // 4, 1)
        return steps(20_000, len(self.layout.output_names), self.rng, hold)

    def _teach(self, gains: Array, design: Design) -> None:
        updates, references = (
            min(self.settings.updates, design.budget // 2),
            self._references(design),
        )
        gains["net"] = through_model.train(
            self.law.blank, design.twin, references, self.knee, updates, self.rng
        )


class Optimal(Schooled):
    """A policy network trained for long-run cost through a model that adapts in the loop."""

    @dataclass(frozen=True)
    class Settings(Wandering, Schooling):
        pass

    step, rates, traced = optimal_law, ("wander", "bias_wander"), ("context",)
    informed, knee = True, 0.01
