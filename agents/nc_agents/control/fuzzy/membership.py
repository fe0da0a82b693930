"""Fuzzy control in which a network generates multivariate membership functions.

The network maps the point (E, EC) straight to its grade in each of the seven groups of rules that
share an output label, so a group's region need not be a union of rectangles. It is taught from the
rule table, and the tracking error reshapes the regions in the loop. The output is the centre of
sums, which unlike the centroid of maxima has a gradient.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.adaptation import Guards
from nc_agents.control.direct import learn_from_error
from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.engine import AREAS, COUNT, EDGE, LESSONS, MOMENTS
from nc_agents.control.fuzzy.fuzzy_pd import Fuzzy, gain, scaled
from nc_agents.control.pid.law import finish
from nc_agents.networks import bp, marquardt
from nc_agents.networks.neuron import Output
from nc_agents.settings import within
from nc_envs.arrays import Record
from nc_envs.compiled import inlined


@inlined
def membership_law(seen: Record, gains: Record, state: Record) -> float:
    learn_from_error(seen, gains, state, 1.0)
    error, change, rest = scaled(seen, gains, state)
    grades, area, moment = bp.forward(state.net, (error / EDGE, change / EDGE)), 1e-12, 0.0
    for label in range(COUNT):
        state.levels[label] = grades[label]
        area, moment = area + grades[label] * AREAS[label], moment + grades[label] * MOMENTS[label]
    if gains.rate:
        for label in range(COUNT):
            state.slopes[label] = (
                gain(gains) * (MOMENTS[label] - moment / area * AREAS[label]) / area
            )
        bp.backward(state.net, state.slopes)
    return finish(seen, gains, state, gain(gains) * moment / area + rest)


class Membership(Fuzzy):
    """Fuzzy control with membership functions that a network generates and reshapes."""

    @dataclass(frozen=True)
    class Settings(Guards, Fuzzy.Settings):
        """
        Attributes:
            hidden: The network's hidden units.
        """

        hidden: int = within(5, 2, 64, search=(4, 12))

    step, rates = membership_law, ("rate",)

    def _memory(self) -> dict[str, Any]:
        memory = super()._memory()
        levels = engine.survey(memory.pop("table"), *LESSONS)[1]["levels"]
        net = bp.network([2, self.settings.hidden, COUNT], output=Output.SIGMOID)
        marquardt.train(net, LESSONS.T / EDGE, levels, 1e-4)
        return memory | {"net": net, "slopes": np.zeros(COUNT)}
