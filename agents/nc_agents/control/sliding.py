"""Sliding-mode control, in which an RBF network learns the dynamics and tilts the surface.

    s = (1 + g(z)) kp e + ki Σe + kd Δe,   u = f(z) + s + switching · sat(s / layer) + feed-forward

f and g are the network's two outputs, at z = (r, Δy). f stands for the input that keeps the plant
on the surface, and g changes the surface's slope. Both learn by the rule that makes s² fall in the
Lyapunov argument, Δw = rate · s · ∂u/∂w. `layer=0` gives the textbook's sign function.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.control.adaptation import Guards, adapt, calm, practise
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import ahead, finish, terms
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_agents.networks import rbf
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined

CENTRES = [(r, slope) for r in (-1, -0.5, 0, 0.5, 1) for slope in (-0.4, 0.4)]
SHAPE = 3 * len(CENTRES)  # the weights that are centres and widths, which stay


@inlined
def sliding_law(seen: Record, gains: Record, state: Record) -> float:
    proportional, integral, derivative, forward = terms(seen, gains, state)
    net, place = state.net, 0.0 if gains.turn else ahead(seen, gains.output, gains.forward_lead)
    learned = rbf.forward(net, (place, state.slope))
    state.tilt = learned[1]
    state.surface = s = (1 + state.tilt) * proportional + integral + derivative
    switch = gains.switching * clip(s / max(gains.layer, 1e-12), -1.0, 1.0)
    command = learned[0] + s + switch + forward
    if gains.rate and s * state.pushed <= 0:
        rbf.backward(net, (1.0, gains.reshape * proportional))
        for i in range(SHAPE):
            net.gradient[i] = 0.0
        adapt(net, gains.net, gains, s, calm(seen, gains))
    return finish(seen, gains, state, command)


class Sliding(PID):
    """Sliding mode, with a network that learns the unknown dynamics and reshapes the surface."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            switching: The size of the switching term.
            layer: The half-width of the boundary layer, within which it does not chatter.
            reshape: How readily the surface tilts, beside the learning of f.
        """

        rate: float | None = tuned(0.01, 0.001, 1)
        switching: float | None = tuned(0.01, 0.003, 1)
        layer: float | None = tuned(0.2, 0.02, 1)
        reshape: float = within(1.0, 0, 1e3, search=(0.1, 10))

    step, rates, traced = sliding_law, ("rate",), ("surface", "tilt")

    def _memory(self) -> dict[str, Any]:
        net = rbf.network([2, len(CENTRES), 2])
        rbf.place(net, CENTRES, overlap=0.9)
        return super()._memory() | {"net": net, "surface": 0.0, "tilt": 0.0}

    def _teach(self, gains: Array, design: Design) -> None:
        with design.free(30 * design.horizon) as free:
            practise(free, design.on(free, self.law), gains, 0.02)
