"""The staged hybrid: a first expert teaches, a network decides, and a second expert checks.

EC1 gives its advice. The network of `direct` decides. EC2's rules say how far that decision may
depart from the advice in this situation, and EC2 drives the actuator with what it allows. Where it
had to step in, the network learns from the advice; elsewhere, from the tracking error.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.control.adaptation import adapt
from nc_agents.control.direct import Direct, answer, learn_from_error
from nc_agents.control.expert import expert_pid
from nc_agents.control.expert.expert_pid import ExpertPID, consult
from nc_agents.control.expert.rules import LEARN, LEEWAY
from nc_agents.control.pid.law import finish
from nc_agents.control.regulator import tuned
from nc_envs.arrays import Record
from nc_envs.compiled import clip, inlined

CHECKS = ("growing and medium: leeway=0", "saturated: leeway=0 learn=0")


@inlined
def staged_law(seen: Record, gains: Record, state: Record) -> float:
    if state.overruled:
        adapt(state.net, gains.net, gains, state.overruled, 1.0)
    else:
        learn_from_error(seen, gains, state, state.verdict[LEARN])
    advice = consult(seen, gains, state)
    decision, leeway = answer(state, advice), gains.leeway * state.verdict[LEEWAY]
    allowed = clip(decision, sum(advice) - leeway, sum(advice) + leeway)
    state.overruled = allowed - decision
    return finish(seen, gains, state, allowed)


class Staged(ExpertPID, Direct):
    """One expert teaches a network, the network decides, and another expert checks it."""

    @dataclass(frozen=True)
    class Settings(ExpertPID.Settings, Direct.Settings):
        """
        Attributes:
            leeway: How far the network may depart from the advice, where no rule says otherwise.
        """

        leeway: float | None = tuned(0.3, 0.1, 2)

    step, traced, default_rules = staged_law, ("overruled", "net"), (*expert_pid.RULES, *CHECKS)

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | {"overruled": 0.0}
