"""The layered hybrid: an expert above plans and coordinates, and a network below controls.

Every `period` samples the expert reviews the loop. Its verdict says how much the network is to make
of the error, its sum and its change, and how eagerly it may learn. Between reviews, the network of
`direct` runs alone.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.control.direct import Direct, answer, learn_from_error
from nc_agents.control.expert.expert_pid import ExpertPID, ruled
from nc_agents.control.expert.rules import LEARN, assess, conclude, match
from nc_agents.control.pid.law import errors, finish
from nc_agents.settings import within
from nc_envs.arrays import Record
from nc_envs.compiled import inlined

RULES = (
    "medium and not growing: ki=0 learn=0",
    "medium and growing: kp=2 learn=3",
    "medium and turning: kp=0.5 kd=2 learn=0",
    "small: kd=0",
    "saturated: ki=0 learn=0",
)


@inlined
def layered_law(seen: Record, gains: Record, state: Record) -> float:
    learn_from_error(seen, gains, state, state.verdict[LEARN])
    x = errors(seen, gains, state)
    if state.clock % int(gains.period) == 0:
        assess(gains, state, x[0], x[2])
        match(state)
        conclude(gains, state)
    state.clock += 1
    return finish(seen, gains, state, answer(state, ruled(gains, state, x)))


class Layered(ExpertPID, Direct):
    """An expert that plans and coordinates, above a network that controls."""

    @dataclass(frozen=True)
    class Settings(ExpertPID.Settings, Direct.Settings):
        """
        Attributes:
            period: The samples between the expert's reviews.
        """

        period: int = within(2, 1, 10_000, search=(1, 5))

    step, traced, default_rules = layered_law, ("verdict", "net"), RULES

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | {"clock": 0}
