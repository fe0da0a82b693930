"""The replay memory of the off-policy learners."""

from typing import NamedTuple

import numpy as np

from nc_agents.experience import Transition
from nc_envs.arrays import Array
from nc_envs.compiled import compiled

MAX_TRANSITIONS, MAX_BYTES = 1_000_000, 2 * 10**9


class Sample(NamedTuple):
    """The value of `action` in `state` is `reward + discount · value(reached)`."""

    state: Array
    action: Array
    reward: Array
    discount: Array
    reached: Array


class Replay:
    """Each transition points to the next of its episode, so that no return crosses a reset."""

    def __init__(self, state: Array, action: Array) -> None:
        """The arguments are examples of a batch. Memory is only touched as it fills."""
        self.capacity = size = min(MAX_TRANSITIONS, MAX_BYTES // (2 * state[0].nbytes))
        self.state, self.reached = np.empty((2, size, *state.shape[1:]), state.dtype)
        self.action = np.empty((size, *action.shape[1:]), action.dtype)
        self.reward, self.terminated = np.empty(size), np.empty(size, bool)
        self.follower = np.empty(size, np.int64)
        self.added = 0
        self.begin()

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def begin(self) -> None:
        """The next rows continue no episode."""
        self._open: tuple[Array, Array] | None = None

    def add(self, state: Array, action: Array, step: Transition, reached: Array) -> None:
        at = np.arange(self.added, self.added + len(state)) % self.capacity
        if self._open:
            earlier, going = self._open
            self.follower[earlier] = np.where(going, at, -1)
        self.state[at], self.action[at], self.reached[at] = state, action, reached
        self.reward[at], self.terminated[at], self.follower[at] = step.reward, step.terminated, -1
        self._open = at, ~(step.terminated | step.truncated)
        self.added += len(state)

    def sample(self, first: Array, gamma: float, steps: int) -> Sample:
        """Returns of up to `steps` steps from these transitions. A time limit still bootstraps."""
        reward, discount, last = _follow(
            first, self.follower, self.reward, self.terminated, gamma, steps
        )
        state, action = self.state.take(first, axis=0), self.action.take(first, axis=0)
        return Sample(state, action, reward, discount, self.reached.take(last, axis=0))


@compiled
def _follow(
    first: Array, follower: Array, rewards: Array, terminated: Array, gamma: float, steps: int
) -> tuple[Array, Array, Array]:
    total, discount, last = np.zeros(len(first)), np.ones(len(first), np.float32), first.copy()
    for i in range(len(first)):
        at = first[i]
        for _ in range(steps):
            total[i] += discount[i] * rewards[at]
            discount[i] *= 0.0 if terminated[at] else gamma
            last[i], at = at, follower[at]
            if at < 0:
                break
    return total, discount, last
