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

        entropy: float = within(-2.0, -20, 1, search=(-4.0, 0.0))

    outputs_per_action = 2

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.log_alpha = np.log([0.05])

    def _state(self) -> dict[str, Array]:
        return super()._state() | {"log_alpha": self.log_alpha}

    def _choose(self, state: Array, explore: float | None) -> Array:
        outputs = self.actor.net(self._input(state))
        mode = outputs[:, : self.actions.size]
        return (mode.tanh() if explore is None else self._draw(outputs)[0]).cpu().numpy()

    def _draw(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, and the ε and log σ that they were drawn with."""
        mean, log_std = outputs.chunk(2, dim=1)
        log_std, noise = log_std.clamp(-8, 1), self._noise(*mean.shape)
        return mean.addcmul(log_std.exp(), noise).tanh_(), noise, log_std

    def _update(self, batch: Batch, lr: float) -> None:
        state, action, reward, discount, reached = batch
        alpha = math.exp(self.log_alpha[0])
        following, noise, log_std = self._draw(self.actor.net(reached))
        stretch = following.square().neg_().add_(1 + 1e-6).log_()
        entropy = log_std.addcmul_(noise, noise, value=0.5).add_(stretch).add_(GAUSSIAN).sum(dim=1)
        value = self._target_value(reached, following).add_(entropy, alpha=alpha)
        self._fit_critic(state, action, reward.addcmul(discount, value), lr)
        self._improve(state, reached, alpha, lr)
        shortfall = self.settings.entropy - entropy.mean().item() / self.actions.size
        self.log_alpha += 0.01 * min(max(shortfall, -1.0), 1.0)

    def _improve(self, state: Tensor, reached: Tensor, alpha: float, lr: float) -> None:
        """With z = μ + σε: ∂loss/∂z = 2αa − (1 − a²) ∂Q/∂a, and ∂loss/∂log σ = σε ∂loss/∂z − α."""
        action, noise, log_std = self._draw(self.actor.forward(state, reached))
        by_mean = (
            self._gain(state, action).mul_(action.square().sub_(1)).add_(action, alpha=2 * alpha)
        )
        by_log_std = log_std.exp().mul_(noise).mul_(by_mean).sub_(alpha)
        self.actor.descend(torch.cat([by_mean, by_log_std], dim=1), lr)
