"""Self-tuning control with two networks: an identifier, and a controller that learns through it.

Each sample, the identifier adapts to the plant, and predicts the output that the controller's
answer would lead to. The controller then takes a Gauss-Newton step on

    J = |y wanted − y predicted|² + move |Δu|² + size |u|²

The input gets the whole step, and the weights keep the share `rate` of it. The textbook's error
M_y (y_d − y) + M_u u is `move=0` with `size` above 0, which leaves an offset.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.control.adaptation import Guards
from nc_agents.control.model_based import jacobian
from nc_agents.control.model_based.actor import correct, decide, emit
from nc_agents.control.model_based.identifier import Wandering, look
from nc_agents.control.model_based.inverse import Aiming, Inverted, aim, target
from nc_agents.control.model_based.jacobian import hold, mend
from nc_agents.control.regulator import tuned
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined


@inlined
def self_tuning_law(
    seen: Record, model: Record, gains: Record, state: Record, action: Array
) -> None:
    look(seen, model, gains, state)
    for o in range(len(state.error)):
        aim(model, gains, state, o, target(seen, gains, state, o))
    decide(model, state, state.ahead)
    hold(model, state, int(gains.span))
    for o in range(len(state.error)):
        state.error[o] = state.wanted[0, o] - state.reached[o]
    mend(model, state, gains.damping, gains.move, gains.size)
    correct(gains, state)
    for j in range(len(state.u)):
        state.u[j] += state.correction[j]
    emit(state, action, gains.blend)


class SelfTuning(Inverted):
    """An identifier that follows the plant, and a controller network that learns through it."""

    @dataclass(frozen=True)
    class Settings(Guards, Wandering, Aiming):
        """
        Attributes:
            damping: Shortens the step where the input has little effect.
            move, size: The weights of |Δu|² and of |u|², beside that of the squared error.
        """

        rate: float | None = tuned(0.03, 0.001, 1)
        damping: float | None = tuned(0.003, 1e-5, 3)
        move: float | None = tuned(1e-3, 1e-6, 1)
        size: float = within(0.0, 0, 1e6)

    step, rates = self_tuning_law, ("rate", "wander", "bias_wander")
    traced = ("context", "correction")

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | jacobian.memory(self.layout)
