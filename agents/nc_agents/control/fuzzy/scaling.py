"""Fuzzy control in which a network tunes the scale factors of the error, its change and the output.

    (a, b, c) = 1 + tanh N(E, EC, r),   u = c · gain · table(a E, b EC)

The tracking error reaches the network through the slopes of the table's surface, which are taken by
differences. The gain search also shapes the output layer, so the factors begin as a schedule.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.adaptation import Guards
from nc_agents.control.direct import learn_from_error
from nc_agents.control.fuzzy.engine import answer, fuzzify
from nc_agents.control.fuzzy.fuzzy_pd import Fuzzy, gain, scaled
from nc_agents.control.pid.law import finish
from nc_agents.networks import bp
from nc_agents.networks.neuron import Output
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined, jitable

NUDGE = 1e-4


@jitable
def _surface(state: Record, error: float, change: float) -> float:
    fuzzify(state, error, change)
    return answer(state, state.table)


@inlined
def scaling_law(seen: Record, gains: Record, state: Record) -> float:
    learn_from_error(seen, gains, state, 1.0)
    error, change, rest = scaled(seen, gains, state)
    shares = bp.forward(state.net, (error, change, 0.0 if gains.turn else state.r))
    a, b, c = 1 + shares[0], 1 + shares[1], 1 + shares[2]
    state.factors[0], state.factors[1], state.factors[2] = a, b, c
    output, size = _surface(state, a * error, b * change), gain(gains)
    if gains.rate:
        by_a = (_surface(state, (a + NUDGE) * error, b * change) - output) / NUDGE
        by_b = (_surface(state, a * error, (b + NUDGE) * change) - output) / NUDGE
        bp.backward(state.net, (c * size * by_a, c * size * by_b, size * output))
    return finish(seen, gains, state, c * size * output + rest)


class Scaling(Fuzzy):
    """Fuzzy control whose three scale factors a network tunes."""

    @dataclass(frozen=True)
    class Settings(Guards, Fuzzy.Settings):
        """
        Attributes:
            hidden: The network's hidden units.
        """

        hidden: int = within(3, 1, 64, search=(2, 8))

    step, rates, traced = scaling_law, ("rate",), ("factors",)

    def _memory(self) -> dict[str, Any]:
        net = bp.network([3, self.settings.hidden, 3], output=Output.TANH)
        inner, outer = bp.layers(net)
        inner *= 2
        outer[:] = 0.0
        return super()._memory() | {"net": net, "factors": np.ones(3)}

    def _shaped(self) -> dict[str, Array]:
        return {"net": np.arange(-3 * (self.settings.hidden + 1), 0)}
