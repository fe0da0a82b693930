"""The PID as an agent, and the way in which every controller with a law for each loop is tuned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.law import record
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import GAINS, STATE, WIRING, pid_law
from nc_agents.control.pid.pairing import Loop
from nc_agents.control.regulator import Regulator
from nc_agents.control.twin.model import MAX_CHANNELS
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.tuning import Knob, best_of, search, tune
from nc_envs.arrays import Array

TWIN_BUDGET = 4_000  # with fewer steps, a twin misleads
SHAKING = 4_000  # steps


class PID(Regulator):
    """PID with preview and feed-forward, one loop an output, tuned by CMA-ES.

    `learn` finds the pairing, the signs and first gains from an open-loop test. It then learns a
    neural twin of the plant and searches on that. The rest of the budget goes to a search on the
    plant itself. `gains` then holds a record for each loop.

    A subclass with another law begins from the gains of the plain PID.
    """

    @dataclass(frozen=True)
    class Settings:
        """A gain that is given, in scaled units, is not tuned: `kd=0` makes a PI controller.

        With `kp` given, the agent also acts before `learn`, with input i driving output i.
        """

        kp: float | None = None
        ki: float | None = None
        kd: float | None = None

    step = pid_law
    rehearsal = 1_500_000  # steps on the twin, for the search over another law's own gains

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self._design = Design(self.layout, self._given(), self.rng)
        if settings.kp is not None:
            loops = min(len(self.layout.output_names), len(self.layout.input_names))
            self.gains = self._adopted(self._design.wired([Loop(i, i, 1.0) for i in range(loops)]))

    def _memory(self) -> dict[str, Any]:
        return dict(STATE)

    def _teach(self, gains: Array, design: Design) -> None:
        """Train the networks whose weights `gains` holds, on the design's runs or on its twin."""

    def _learn(self, experience: Experience) -> None:
        if self._tuned:
            self.gains = tune(experience, self.law, [self.gains], self._knobs)
            return
        design = Design(self.layout, self._given(), self.rng)
        starts = self._starts(experience, design)
        self.gains, self._tuned = tune(experience, self.law, starts, self._knobs, design.led), True

    def _starts(self, experience: Experience, design: Design) -> list[Array]:
        design.survey(experience)
        if design.budget >= TWIN_BUDGET and len(self.layout.ranges) <= MAX_CHANNELS:
            design.learn_twin(experience, min(SHAKING, 3 * experience.left // 4))
            design.refine()
        if self.law.step is pid_law:
            return design.starts
        plain = best_of(experience, design.law, design.starts, experience.left // 20)
        first = self._adopted(plain)
        self._teach(first, design)
        with design.free(self.rehearsal) as free:
            found = search(
                free, design.on(free, self.law), first, self._knobs(first), free.left, 0.3
            )
        return [found, first]

    def _adopted(self, plain: Array) -> Array:
        """This law's gains, with those of a plain PID filled in."""
        gains = np.full(len(plain), record(WIRING | GAINS | self._initial()))
        for name in WIRING | GAINS:
            gains[name] = plain[name]
        return gains

    def _knobs(self, gains: Array) -> list[Knob]:
        return self._design.knobs(gains) + super()._knobs(gains)

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        if not arrays:
            return
        limits = {"output": self.layout.output_names, "input": self.layout.input_names}
        for name, channels in (limits | {"inner": self.layout.sensor_names}).items():
            if not np.isin(arrays[name], range(WIRING[name], len(channels))).all():
                raise IndexError(f"a loop's {name} does not exist")
        if not all(np.all((arrays[n] >= 0) & (arrays[n] < 1e6)) for n in GAINS if "lead" in n):
            raise IndexError("a lead is out of range")
        loops = [Loop(0, 0, 1.0)] * len(arrays["output"])
        self._fill(self._adopted(self._design.wired(loops)), arrays)
