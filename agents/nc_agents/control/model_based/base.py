"""How every model-based controller learns: test the plant, fit a twin, design on it, then tune."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nc_agents.agent import UnsuitableError
from nc_agents.control.law import record
from nc_agents.control.model_based import identifier
from nc_agents.control.pid.design import Design
from nc_agents.control.regulator import Regulator
from nc_agents.control.twin.model import MAX_CHANNELS, Shape, blank
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.tuning import search, tune
from nc_envs.arrays import Array

SHAKING = 6_000  # steps
FITTED = ("hidden", "readout", "noise", "centre", "spread", "seen", "effort")


class ModelBased(Regulator):
    """A rough PID holds the plant while the data are taken. It has no part in the controller."""

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.law = replace(self.law, model=blank(self.layout))

    def _memory(self) -> dict[str, Any]:
        if (channels := len(self.layout.ranges)) > MAX_CHANNELS:
            raise UnsuitableError(
                f"A neural model serves up to {MAX_CHANNELS} inputs, outputs and sensors in all, "
                f"and this plant has {channels}."
            )
        return identifier.memory(Shape.of(self.layout))

    def _initial(self) -> dict[str, Any]:
        return dict.fromkeys(("wander", "bias_wander", "smoothing"), 0.0) | super()._initial()

    def _teach(self, gains: Array, design: Design) -> None:
        """Train the networks whose weights `gains` holds, on the design's twin."""

    def _learn(self, experience: Experience) -> None:
        starts = [self.gains]
        if not self._tuned:
            design, first = Design(self.layout, {}, self.rng), record(self._initial())[None]
            design.survey(experience, share=0.3)
            design.learn_twin(experience, SHAKING)
            self.law = replace(self.law, model=design.twin.model)
            self._teach(first, design)
            starts = self._rehearsed(first, design)
        self.gains, self._tuned = self._tune(experience, starts), True

    def _rehearsed(self, first: Array, design: Design) -> list[Array]:
        with design.free(200_000) as free:
            law = design.on(free, self.law)
            return [search(free, law, first, self._knobs(first), free.left, 0.7), first]

    def _tune(self, experience: Experience, starts: list[Array]) -> Array:
        return tune(experience, self.law, starts, self._knobs)

    def _arrays(self) -> dict[str, Array]:
        model: Any = self.law.model
        return super()._arrays() | {f"model.{n}": model[n] for n in FITTED if self._tuned}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        model: Any = self.law.model
        if arrays:
            for name in FITTED:
                model[name] = arrays[f"model.{name}"]
            self._fill(record(self._initial())[None], arrays)
