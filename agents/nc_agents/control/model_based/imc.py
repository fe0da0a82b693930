"""Internal model control: a forward model runs beside the plant, and its inverse drives both.

    d = F₁[y − y_model],   u = N(x_model, F₂[r − d])

Only the mismatch d is fed back. A Newton step on the forward model makes the inverse network exact
at rest, so that no offset remains. The printed structure needs a stable plant. So the mismatch also
pulls at the model's state, by the share `anchor`, which is 0 in the textbook.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.model_based import jacobian
from nc_agents.control.model_based.actor import decide, emit
from nc_agents.control.model_based.identifier import follow, foresee
from nc_agents.control.model_based.inverse import Aiming, Inverted, aim, target
from nc_agents.control.model_based.jacobian import hold, mend
from nc_agents.control.regulator import tuned
from nc_agents.control.twin.model import Shape, advance, youth
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.tracking.observation import wrap


@inlined
def imc_law(seen: Record, model: Record, gains: Record, state: Record, action: Array) -> None:
    begun = state.started
    follow(seen, model, gains, state)
    _run_model(model, gains, state, begun)
    foresee(model, state, state.internal)
    for o in range(len(state.error)):
        wanted = target(seen, gains, state, o) - state.mismatch[o]
        move = wrap(wanted - state.filtered[o], model.turns[o])
        state.filtered[o] += (1 - gains.filter) * move
        aim(model, gains, state, o, state.filtered[o])
    decide(model, state, state.ahead)
    hold(model, state, int(gains.span))
    for o in range(len(state.error)):
        state.error[o] = state.wanted[0, o] - state.reached[o]
    mend(model, state, gains.damping, 0.0, 0.0)
    for j in range(len(state.u)):
        state.u[j] += state.correction[j]
    emit(state, action, gains.blend)


@inlined
def _run_model(model: Record, gains: Record, state: Record, begun: float) -> None:
    """The pull is a bias of the model, so that its predictions allow for it too."""
    if not begun:
        for i in range(len(state.x)):
            state.internal[i] = state.x[i]
        for o in range(len(state.filtered)):
            state.filtered[o] = state.x[o]
        return
    advance(model, state.weights, state.internal, state.queue[-1], state.work)
    signals, constant = len(model.turns), len(model.hidden) - 1
    for j in range(signals):
        miss = wrap(state.x[j] - state.internal[j], model.turns[j])
        state.mismatch[j] += (1 - gains.mismatch_filter) * (miss - state.mismatch[j])
        state.weights[j, constant] = model.readout[j, 0, constant] + gains.anchor**2 * miss
        for i in range(signals + j, youth(model), signals):
            state.internal[i] += gains.anchor * (state.x[i] - state.internal[i])


class IMC(Inverted):
    """A forward model, its inverse and a filter, in the internal-model structure."""

    @dataclass(frozen=True)
    class Settings(Aiming):
        """
        Attributes:
            filter, mismatch_filter: The poles of F₂ and F₁.
            anchor: How hard the measurements pull at the model's state.
            damping: Shortens the Newton step where the input has little effect.
        """

        filter: float | None = tuned(0.05, 0, 0.95)
        mismatch_filter: float | None = tuned(0.3, 0, 0.98)
        anchor: float | None = tuned(0.4, 0, 1)
        damping: float | None = tuned(0.003, 1e-5, 3)

    step, traced = imc_law, ("mismatch",)

    def _memory(self) -> dict[str, Any]:
        shape = Shape.of(self.layout)
        own = {
            "internal": np.zeros(shape.states),
            "mismatch": np.zeros(shape.signals),
            "filtered": np.zeros(len(self.layout.output_names)),
        }
        return super()._memory() | jacobian.memory(self.layout) | own
