"""Deep Q-learning (Mnih et al., 2015), with double targets (van Hasselt et al., 2016).

    target = Σ γⁱ rᵢ + γⁿ Q′(s′, argmax Q(s′, ·)),   over n steps, among the allowed actions

Departures: the target network moves a little in every update, and Q is a state's value plus an
advantage. Several inputs have a branch each, whose advantages add up (after Tavakoli et al., 2018).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from nc_agents.interface import Interface
from nc_agents.rl.actions import Choices
from nc_agents.rl.net import Adam
from nc_agents.rl.off_policy import Batch, OffPolicy
from nc_agents.settings import within
from nc_envs.arrays import Array


class DQN(OffPolicy):
    """Double, n-step DQN with action masks, from vectors or stacked frames."""

    @dataclass(frozen=True)
    class Settings(OffPolicy.Settings):
        """
        Attributes:
            levels: The choices for each continuous input.
            epsilon: The chance of a random action falls from 1 to this, over a fifth of the budget.
        """

        lr: float = within(2e-3, 0, 10)
        batch: int = within(128, 1, 10**6)
        n_step: int = within(3, 1, 1000)
        tau: float = within(0.02, 0, 1)
        levels: int = within(15, 3, 1001)
        epsilon: float = within(0.03, 0, 1)

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.choices = choices = Choices(interface, settings.levels)
        self.q = self._net("q", 1 + choices.branches * choices.count, last_gain=0.1)
        self.target = self.nets["target"] = self.q.copy()
        self.optimiser = Adam(self.q)

    def _choose(self, state: Array, explore: float | None) -> Array:
        x = self._input(state)
        best = self._best(self.q.fixed(x), x).cpu().numpy()
        if explore is None:
            return best
        epsilon = max(1 - 5 * explore, self.settings.epsilon)
        return np.where(self.rng.random(best.shape) < epsilon, self._random(state), best)

    def _random(self, state: Array) -> Array:
        scores = self.rng.random((len(state), self.choices.branches, self.choices.count))
        allowed = self.choices.allowed(state)
        return (scores if allowed is None else scores + allowed[:, None]).argmax(axis=2)

    def _to_env(self, chosen: Array, obs: Array) -> Array:
        return self.choices.to_env(chosen, obs)

    def _best(self, outputs: Tensor, x: Tensor) -> Tensor:
        advantages = outputs[:, 1:].unflatten(1, (self.choices.branches, -1))
        if (allowed := self.choices.allowed(x)) is not None:
            advantages = advantages.masked_fill(~allowed[:, None], -torch.inf)
        return advantages.argmax(dim=2)

    def _value(self, outputs: Tensor, chosen: Tensor) -> Tensor:
        count = self.choices.count
        weights = torch.full_like(outputs, -1 / count)  # advantages are taken about their mean
        weights[:, 0] = 1.0
        weights[:, 1:].unflatten(1, (-1, count)).scatter_(2, chosen[..., None], 1 - 1 / count)
        return (outputs * weights).sum(dim=1)

    def _update(self, batch: Batch, lr: float) -> None:
        state, action, reward, discount, reached = batch
        best = self._best(self.q.fixed(reached), reached)
        target = reward.addcmul(discount, self._value(self.target.fixed(reached), best))
        self.optimiser.descend(smooth_l1_loss(self._value(self.q(state), action), target), lr)
        self.target.flat.lerp_(self.q.flat, self.settings.tau)
