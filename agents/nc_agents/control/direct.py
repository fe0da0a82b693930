"""Direct control: one network is a loop's whole controller, and learns from the tracking error.

    u = N(e, Σe, Δe, r, y),   Δw = rate · e(k+1) · ∂y/∂u · ∂u(k)/∂w

No model is in the loop: ∂y/∂u is known only by its sign and rough size. The inputs are scaled by a
PID's gains, and one hidden unit begins as their sum, so that the first episode is safe. The gain
search shapes the output layer from there.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nc_agents.control.adaptation import Guards, adapt
from nc_agents.control.pid.law import Terms, finish, terms
from nc_agents.control.pid.pid import PID
from nc_agents.networks import bp
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined, jitable

GENTLE = 0.25  # the first unit's weights, which keep it nearly linear


@jitable
def answer(state: Record, x: Terms) -> float:
    """The network's command for these scaled terms. It leaves ∂u/∂w in `state.net.gradient`."""
    command = bp.forward(state.net, (x[0], x[1], x[2], x[3], state.r, state.y))[0]
    bp.backward(state.net, (1.0,))
    return command


@inlined
def learn_from_error(seen: Record, gains: Record, state: Record, eagerness: float) -> None:
    """No step is taken that would deepen a saturation."""
    error = seen.error[0, gains.output]
    if error * gains.unit * state.pushed <= 0:
        adapt(state.net, gains.net, gains, error, eagerness * gains.unit)


@inlined
def direct_law(seen: Record, gains: Record, state: Record) -> float:
    learn_from_error(seen, gains, state, 1.0)
    return finish(seen, gains, state, answer(state, terms(seen, gains, state)))


class Direct(PID):
    """A network that is the whole controller, and learns from the tracking error."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            hidden: The network's hidden units.
        """

        hidden: int = within(6, 1, 64, search=(3, 12))

    step, rates = direct_law, ("rate",)
    traced: ClassVar[tuple[str, ...]] = ("net",)

    def _memory(self) -> dict[str, Any]:
        net = bp.network([6, self.settings.hidden, 1])
        inner, outer = bp.layers(net)
        inner *= 2
        inner[0], outer[:] = [GENTLE] * 4 + [0] * 3, 0.0
        outer[0, 0] = 1 / GENTLE
        return super()._memory() | {"net": net}

    def _shaped(self) -> dict[str, Array]:
        return {"net": np.arange(-self.settings.hidden, -1)}
