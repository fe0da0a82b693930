"""Model-reference adaptive control: the loop is made to follow a reference model.

    y_m(k+1) = pole · y_m(k) + (1 − pole) · r(k + 1 + lead)

A controller network is trained through the plant's model to make y equal y_m. In the loop, the
error y_m − y goes back through that model's ∂y/∂u, and on into the controller's weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import lfilter

from nc_agents.control.adaptation import Guards
from nc_agents.control.model_based import jacobian
from nc_agents.control.model_based.actor import correct, decide, emit
from nc_agents.control.model_based.identifier import follow, foresee
from nc_agents.control.model_based.jacobian import MAX_SPAN, hold, mend
from nc_agents.control.model_based.optimal import Schooled, Schooling
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import ahead
from nc_agents.control.regulator import tuned
from nc_agents.control.twin.model import Shape
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.tracking.observation import wrap


@inlined
def mrac_law(seen: Record, model: Record, gains: Record, state: Record, action: Array) -> None:
    begun = state.started
    follow(seen, model, gains, state)
    if begun and gains.rate:  # `ahead`, `u` and the network are still as the last sample left them
        hold(model, state, int(gains.span))
        for o in range(len(state.error)):
            miss = wrap(state.model_output[-1, o] - state.x[o], model.turns[o])
            state.error[o] = miss / (1 + (miss / gains.band) ** 2)
        mend(model, state, gains.damping, 0.0, 0.0)
        correct(gains, state)
    foresee(model, state, state.x)
    for o in range(len(state.error)):
        _run_reference_model(seen, model, gains, state, o, begun)
    decide(model, state, state.ahead)
    emit(state, action, gains.blend)


@inlined
def _run_reference_model(
    seen: Record, model: Record, gains: Record, state: Record, o: int, begun: float
) -> None:
    """`model_output` holds y_m from the first output that this action can move, back in time."""
    y, lag = state.model_output[0, o] if begun else state.ahead[o], len(state.queue) - 1
    for i in range(lag, 0, -1):
        state.model_output[i, o] = state.model_output[i - 1, o] if begun else y
    for row in range(len(state.wanted)):
        r = ahead(seen, o, lag + row + 1 + gains.lead)
        y += (1 - gains.pole) * wrap(r - y, model.turns[o])
        state.wanted[row, o] = y
    state.model_output[0, o] = state.wanted[0, o]


class MRAC(Schooled):
    """A network that makes the loop follow a reference model, and adapts to keep it so."""

    @dataclass(frozen=True)
    class Settings(Guards, Schooling):
        """
        Attributes:
            pole: The reference model's, for each sample: 0 is instant.
            lead: How many samples ahead the reference model reads the reference.
            span: The samples over which ∂y/∂u is taken.
            damping: Shortens the step where the input has little effect.
            band: Errors far beyond it, as when an input saturates, teach little.
        """

        hidden: tuple[int, ...] = within((14,), 1, 256)
        updates: int = within(1_500, 1, 10**7, search=(500, 5_000))
        rate: float | None = tuned(0.2, 0.003, 3)
        dead_zone: float = within(0.001, 0, 10, search=(0.0003, 0.03))
        pole: float = within(0.3, 0, 0.99)
        lead: float | None = tuned(0.1, 0, 5)
        span: int = within(2, 1, MAX_SPAN, search=(1, 6))
        damping: float | None = tuned(0.05, 1e-4, 3)
        band: float | None = tuned(0.1, 0.01, 10)

    step, rates, traced = mrac_law, ("rate",), ("model_output", "correction")
    informed, knee = False, 0.05

    def _memory(self) -> dict[str, Any]:
        outputs = np.zeros((Shape.of(self.layout).lag + 1, len(self.layout.output_names)))
        return super()._memory() | jacobian.memory(self.layout) | {"model_output": outputs}

    def _references(self, design: Design) -> Array:
        pole, references = self.settings.pole, super()._references(design)
        for j in np.flatnonzero(turns := self.layout.turns):
            references[:, j] = np.unwrap(references[:, j], period=turns[j])
        return np.ascontiguousarray(lfilter([1 - pole], [1, -pole], references, axis=0))
