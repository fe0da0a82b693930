"""The expert PID: a rule base changes a PID's gains with the size and the trend of the error.

The default rules are the textbook's five: open loop when far off, firm while the error grows, at
ease while it shrinks, a correction at a turning point, and PI near the set point. Their numbers
suit no plant in particular, so `learn` tunes the levels and how strongly each rule acts.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nc_agents.control.expert import rules
from nc_agents.control.expert.rules import KD, KI, KP, PUSH, assess, conclude, match
from nc_agents.control.pid.law import Terms, errors, finish, integrate
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_agents.tuning import Knob, between
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined

RULES = (
    "not growing: ki=0",
    "growing and medium: kp=2 ki=3",
    "growing and not medium: ki=2",
    "turning and medium: ki=3",
    "small: kd=0",
    "large: kp=0 ki=0 kd=0 push=1",
)


@inlined
def ruled(gains: Record, state: Record, x: Terms) -> Terms:
    """The PID's terms under the verdict, for what `errors` gave."""
    verdict, toward = state.verdict, math.copysign(1.0, gains.unit * x[0])
    return (
        verdict[KP] * gains.kp * x[0] + verdict[PUSH] * toward,
        integrate(state, verdict[KI] * gains.ki * x[1]),
        verdict[KD] * gains.kd * x[2],
        x[3],
    )


@inlined
def consult(seen: Record, gains: Record, state: Record) -> Terms:
    """The expert controller, EC: the terms whose sum is its command."""
    x = errors(seen, gains, state)
    assess(gains, state, x[0], x[2])
    match(state)
    conclude(gains, state)
    return ruled(gains, state, x)


@inlined
def expert_law(seen: Record, gains: Record, state: Record) -> float:
    return finish(seen, gains, state, sum(consult(seen, gains, state)))


class ExpertPID(PID):
    """A PID whose gains a rule base changes with the error's size and trend."""

    @dataclass(frozen=True)
    class Settings(PID.Settings):
        """
        Attributes:
            rules: Your own, such as `["large: ki=0", "growing and not small: kp=2"]`. They act as
                written, and the gains and levels are tuned around them.
            large, medium, small: The levels of the error, in scaled units.
        """

        rules: tuple[str, ...] | None = None
        large: float | None = tuned(1.5, 0.2, 4)
        medium: float | None = tuned(0.1, 0.02, 1)
        small: float | None = tuned(0.01, 0.002, 0.1)

    step, told = expert_law, "a rule base"
    traced: ClassVar[tuple[str, ...]] = ("verdict", "matches")
    default_rules: ClassVar[tuple[str, ...]] = RULES

    def _memory(self) -> dict[str, Any]:
        given = self.settings.rules
        return super()._memory() | rules.memory(self.default_rules if given is None else given)

    def _initial(self) -> dict[str, Any]:
        strength = 1.0 if self.settings.rules or self.settings.kp is not None else 0.02
        return super()._initial() | {
            "strengths": np.full(self.law.blank["matches"].shape, strength)
        }

    def _knobs(self, gains: Array) -> list[Knob]:
        places = () if self.settings.rules else np.ndindex(gains["strengths"].shape)
        return super()._knobs(gains) + [Knob("strengths", at, between(0, 1)) for at in places]
