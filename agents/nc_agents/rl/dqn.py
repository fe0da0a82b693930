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

        lr: float = within(2e-3, 0, 10, search=(1e-4, 1e-2))
        batch: int = within(128, 1, 10**6)
        n_step: int | None = within(None, 1, 1000)
        tau: float = within(0.02, 0, 1, search=(0.003, 0.2))
        levels: int = within(15, 3, 1001)
        epsilon: float = within(0.03, 0, 1, search=(0.01, 0.2))

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.choices = choices = Choices(interface, settings.levels)
        self.outputs = 1 + choices.branches * choices.count
        self._firsts = torch.arange(1, self.outputs, choices.count, device=self.device)
        self.q = self._net("q", self.outputs, last_gain=0.1)
        self.target = self.nets["target"] = self.q.copy()
        self.optimiser = Adam(self.q)

    def _choose(self, state: Array, explore: float | None) -> Array:
        x = self._input(state)
        best = self._best(self.q(x), x).cpu().numpy()
        if explore is None:
            return best
        at_random = self.rng.random(best.shape) < max(1 - 5 * explore, self.settings.epsilon)
        return np.where(at_random, self._random(state), best) if at_random.any() else best

    def _random(self, state: Array) -> Array:
        scores = self.rng.random((len(state), self.choices.branches, self.choices.count))
        allowed = self.choices.allowed(state)
        return (scores if allowed is None else scores + allowed[:, None]).argmax(axis=2)

    def _to_env(self, chosen: Array, obs: Array) -> Array:
        return self.choices.to_env(chosen, obs)

    def _best(self, outputs: Tensor, x: Tensor) -> Tensor:
        advantages = outputs[:, 1:].view(len(x), self.choices.branches, -1)
        if (allowed := self.choices.allowed(x)) is not None:
            advantages = advantages.masked_fill(~allowed[:, None], -torch.inf)
        return advantages.argmax(dim=2)

    def _mix(self, chosen: Tensor) -> Tensor:
        """The weights that turn the outputs into Q. Advantages are taken about their mean."""
        count = self.choices.count
        weights = torch.full((len(chosen), self.outputs), -1 / count, device=self.device)
        weights[:, 0] = 1.0
        return weights.scatter_(1, chosen + self._firsts, 1 - 1 / count)

    def _update(self, batch: Batch, lr: float) -> None:
        state, action, reward, discount, reached = batch
        best = self._best(self.q(reached), reached)
        target = reward.addcmul(discount, self.target(reached).mul_(self._mix(best)).sum(dim=1))
        tape, mix = self.q.forward(state), self._mix(action)
        error = (
            (tape[-1] * mix).sum(dim=1).sub_(target).clamp_(-1, 1)
        )  # Huber's loss has this slope
        self.optimiser.descend(tape, mix.mul_(error[:, None]), lr)
        self.target.flat.lerp_(self.q.flat, self.settings.tau)
