"""The single-neuron PID: one neuron weighs the three terms, and learns its weights in the loop.

    x = (kp e, ki Σe, kd Δe),   v = 3 Σ wᵢxᵢ / Σ|wᵢ|,   u = tanh(v),   w starts at (1, 1, 1)
    wᵢ ← wᵢ + rate · e(k) · ∂y/∂u · (1 − u(k−1)²) · xᵢ(k−1)

This is gradient descent on ½e², with the normalisation held constant. It departs from the textbook
law in having the preview, feed-forward, filter and anti-windup of `pid`, and in its guards.
"""

import math
from dataclasses import dataclass
from typing import Literal

from nc_agents.control.pid.pid import GAINS, PID, STATE, drive, saturate, terms
from nc_agents.settings import within
from nc_agents.tuning import Knob, factor_between
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined

DEEP = 3.0  # tanh is saturated beyond this


@inlined
def neuron_law(seen: Record, gains: Record, state: Record) -> float:
    _adapt(seen, gains, state)
    state.x[0], state.x[1], state.x[2], forward = terms(seen, gains, state)
    total, norm = 0.0, 1e-9
    for i in range(3):
        total += (1 + state.learned[i]) * state.x[i]
        norm += abs(1 + state.learned[i])
    v = saturate(gains, state, forward + 3 * total / norm, DEEP)
    state.earlier_u, state.u = state.u, 1 - 2 / (math.exp(2 * v) + 1)
    return drive(seen, gains, state, gains.limit * state.u)


@inlined
def _adapt(seen: Record, gains: Record, state: Record) -> None:
    """`state` still holds the last step's x, u and y. The weights are 1 + `learned`."""
    error = seen.error[0, gains.output]
    sensitivity = math.copysign(1.0, gains.unit)
    if gains.differences and abs(state.u - state.earlier_u) > 1e-3:
        slope = (seen.outputs[0, gains.output] - state.y) / (state.u - state.earlier_u)
        sensitivity = clip(slope * abs(gains.unit), -1.0, 1.0)
    power = state.x[0] ** 2 + state.x[1] ** 2 + state.x[2] ** 2
    step = gains.rate * error * sensitivity * (1 - state.u**2) / (1 + gains.normalise * power)
    step *= abs(error) > gains.dead_zone
    for i in range(3):
        moved = (1 - gains.leak) * state.learned[i] + step * state.x[i]
        state.learned[i] = clip(moved, -gains.reach, gains.reach)


class NeuronPID(PID):
    """A single neuron that adapts a PID's three weights within each episode."""

    @dataclass(frozen=True)
    class Settings(PID.Settings):
        """`normalise=0, dead_zone=0, leak=0, reach=inf` gives the textbook's learning rule.

        Attributes:
            rate: The learning rate. By default it is tuned with the gains; 0 stops adaptation.
            sensitivity: ∂y/∂u is its known "sign", or is estimated from "differences".
            normalise: The step is divided by 1 + normalise · |x|².
            dead_zone: Smaller errors teach nothing.
            leak: The share of what was learned that is forgotten in a step.
            reach: The furthest that a weight may move.
        """

        adapt: bool = True
        rate: float | None = within(None, 0, 1e6)
        sensitivity: Literal["sign", "differences"] = "sign"
        normalise: float = within(1.0, 0, 1e6)
        dead_zone: float = within(0.01, 0, 10)
        leak: float = within(0.005, 0, 1)
        reach: float = within(0.9, 0, math.inf)

    step = neuron_law
    guards = ("normalise", "dead_zone", "leak", "reach")
    neutral = GAINS | dict.fromkeys(("differences", *guards), 0.0) | {"rate": 0.1}
    state = [*STATE, ("u", "f8"), ("earlier_u", "f8"), ("x", "f8", 3), ("learned", "f8", 3)]  # noqa: RUF012

    def _fixed(self) -> dict[str, float]:
        chosen = {name: getattr(self.settings, name) for name in ("rate", *self.guards)}
        chosen["differences"] = self.settings.sensitivity == "differences"
        return super()._fixed() | {name: v for name, v in chosen.items() if v is not None}

    def _reset(self, n: int) -> None:
        super()._reset(n)
        self._control.gains["rate"] *= self.adaptive

    def signals(self) -> dict[str, Array]:
        return {"weights": 1 + self._control.state["learned"].reshape(self._episodes, -1)}

    def _knobs(self, gains: Array) -> list[Knob]:
        rates = [Knob("rate", loop, factor_between(0.003, 10)) for loop in range(len(gains))]
        return super()._knobs(gains) + (rates if self.settings.rate is None else [])
