"""Fuzzy control in which a network memorises the rules, and recalls them by association.

It is shown the grades and the table's answer at the peak of each of the 49 rules, halfway between
them, and more finely near zero. In the loop no table is read. The grades of E and EC go to the
network, which blends the rules that they resemble, and the tracking error revises what it knows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.adaptation import Guards
from nc_agents.control.direct import learn_from_error
from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.engine import COUNT, EDGE, LESSONS, fuzzify
from nc_agents.control.fuzzy.fuzzy_pd import Fuzzy, gain, scaled
from nc_agents.control.pid.law import finish
from nc_agents.networks import bp, marquardt
from nc_agents.settings import within
from nc_envs.arrays import Record
from nc_envs.compiled import inlined


@inlined
def recall_law(seen: Record, gains: Record, state: Record) -> float:
    learn_from_error(seen, gains, state, 1.0)
    error, change, rest = scaled(seen, gains, state)
    fuzzify(state, error, change)
    for label in range(COUNT):
        state.cue[label], state.cue[COUNT + label] = state.of_error[label], state.of_change[label]
    state.recalled = EDGE * bp.forward(state.net, state.cue)[0]
    if gains.rate:
        bp.backward(state.net, (EDGE * gain(gains),))
    return finish(seen, gains, state, gain(gains) * state.recalled + rest)


class Recall(Fuzzy):
    """Fuzzy control by a network that has memorised the rules, and revises them."""

    @dataclass(frozen=True)
    class Settings(Guards, Fuzzy.Settings):
        """
        Attributes:
            hidden: The network's hidden units.
        """

        hidden: int = within(5, 2, 64, search=(4, 12))

    step, rates, traced = recall_law, ("rate",), ("recalled",)

    def _memory(self) -> dict[str, Any]:
        memory = super()._memory()
        outputs, graded = engine.survey(memory.pop("table"), *np.hstack([LESSONS, LESSONS / 5]))
        net = bp.network([2 * COUNT, self.settings.hidden, 1])
        cues = np.hstack([graded["of_error"], graded["of_change"]])
        marquardt.train(net, cues, outputs / EDGE, 1e-6)
        return memory | {"net": net, "cue": np.zeros(2 * COUNT), "recalled": 0.0}
