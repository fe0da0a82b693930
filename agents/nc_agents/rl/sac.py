"""Soft actor-critic (Haarnoja et al., 2018), with its temperature α tuned to a target entropy.

    critics:  Q(s, a) → r + γ (min Q′(s′, a′) − α log π(a′ | s′))
    actor:    minimise α log π(a | s) − mean Q(s, a),   a = tanh(μ + σ ε)

Departures: the actor follows the critics' mean, their loss is Huber's, and log α takes plain
gradient steps. The target entropy is lower than the paper's, as precise control needs.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nc_agents.interface import Interface
from nc_agents.rl.actor_critic import ActorCritic
from nc_agents.rl.off_policy import Batch
from nc_agents.settings import within
from nc_envs.arrays import Array

GAUSSIAN = 0.5 * math.log(math.tau)


class SAC(ActorCritic):
    """Soft actor-critic."""

    @dataclass(frozen=True)
    class Settings(ActorCritic.Settings):
        """`entropy` is the target for each input."""

        entropy: float = within(-2.0, -20, 1)

    outputs_per_action = 2

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.log_alpha = np.log([0.05])

    def _state(self) -> dict[str, Array]:
        return super()._state() | {"log_alpha": self.log_alpha}

    def _choose(self, state: Array, explore: float | None) -> Array:
        outputs = self.actor.fixed(self._input(state))
        mean = outputs[:, : self.actions.size]
        return (mean.tanh() if explore is None else self._draw(outputs)[0]).cpu().numpy()

    def _draw(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Actions, and their log-densities."""
        mean, log_std = outputs.chunk(2, dim=1)
        log_std, noise = log_std.clamp(-8, 1), self._noise(*mean.shape)
        action = mean.addcmul(log_std.exp(), noise).tanh()
        stretch = torch.addcmul(noise.new_tensor(1 + 1e-6), action, action, value=-1).log()
        return action, (noise.square().mul_(-0.5).sub_(GAUSSIAN) - log_std - stretch).sum(dim=1)

    def _update(self, batch: Batch, lr: float) -> None:
        state, action, reward, discount, reached = batch
        alpha = math.exp(self.log_alpha[0])
        following, log_density = self._draw(self.actor.fixed(reached))
        value = self._values(self.target, reached, following).amin(0).sub_(log_density, alpha=alpha)
        self._fit_critic(state, action, reward.addcmul(discount, value), lr)

        action, log_density = self._draw(self.actor(state))
        surprise = log_density.mean()
        loss = alpha * surprise - self._values(self.critic, state, action).mean()
        self.actor_optimiser.descend(loss, lr)
        shortfall = surprise.item() / self.actions.size + self.settings.entropy
        self.log_alpha += 0.01 * min(max(shortfall, -1.0), 1.0)
