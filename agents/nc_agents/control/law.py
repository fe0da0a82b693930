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

    def controller(self, gains: Array) -> "Controller":
        """Begin an episode for each row of `gains` `(episodes, loops)`."""
        return Controller(self, gains)


class Controller:
    """Called with a batch of observations, it gives the actions and moves its `state` on."""

    def __init__(self, law: Law, gains: Array) -> None:
        self.gains, self.state = gains, np.zeros(gains.shape, law.state)
        self._run, self._seen = _over_batch(law.step, law.layout.dtype), law.layout.dtype
        self._rest = np.tile(np.array(law.layout.rest, np.float32), (len(gains), 1))

    def __call__(self, obs: Array) -> Array:
        actions = self._rest.copy()
        self._run(obs.view(self._seen), self.gains, self.state, actions)
        return actions


@cache
def _over_batch(step: Step, seen: np.dtype) -> Callable[..., None]:
    def run(seen: Array, gains: Array, state: Array, actions: Array) -> None:
        for i in range(len(gains)):
            for loop in range(gains.shape[1]):
                actions[i, gains[i, loop].input] = step(seen[i, 0], gains[i, loop], state[i, loop])

    return compiled(run, f"{source_digest(step.__module__)} {step.__qualname__} {seen}")
