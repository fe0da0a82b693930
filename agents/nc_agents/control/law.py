"""A control law, written once for one loop, and run compiled over a batch of episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import compiled
from nc_envs.digest import source_digest
from nc_envs.tracking.layout import Layout

Step = Callable[[Record, Record, Record], float]


@dataclass(frozen=True)
class Law:
    """`step(seen, gains, state)` returns the action of the input `gains.input`.

    `seen` is the observation as a record. The state starts as zeros in every episode. Inputs that
    no loop drives stay at rest.
    """

    step: Step
    state: np.dtype
    layout: Layout

    def controller(self, gains: Array) -> Callable[[Array], Array]:
        """Begin an episode for each row of `gains` `(episodes, loops)`."""
        run, seen = _over_batch(self.step, self.layout.dtype), self.layout.dtype
        state = np.zeros(gains.shape, self.state)
        rest = np.tile(np.float32(self.layout.rest), (len(gains), 1))

        def control(obs: Array) -> Array:
            actions = rest.copy()
            run(obs.view(seen), gains, state, actions)
            return actions

        return control


@cache
def _over_batch(step: Step, seen: np.dtype) -> Callable[..., None]:
    def run(seen: Array, gains: Array, state: Array, actions: Array) -> None:
        for i in range(len(gains)):
            for loop in range(gains.shape[1]):
                actions[i, gains[i, loop].input] = step(seen[i, 0], gains[i, loop], state[i, loop])

    return compiled(run, f"{source_digest(step.__module__)} {step.__qualname__} {seen}")
