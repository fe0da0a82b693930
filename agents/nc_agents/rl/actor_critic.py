"""What SAC, TD3 and DDPG share: continuous actions, and critics of state and action."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_agents.rl.actions import Continuous
from nc_agents.rl.net import Adam, Net
from nc_agents.rl.off_policy import OffPolicy
from nc_envs.arrays import Array


class ActorCritic(OffPolicy):
    critics: ClassVar[int] = 2
    outputs_per_action: ClassVar[int] = 1

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.actions = Continuous(interface)
        if self.features.image:
            raise UnsuitableError("This agent takes vectors. For images, use dqn or ppo.")
        self.actor = self._net("actor", self.outputs_per_action * self.actions.size, last_gain=0.01)
        self.critic = self._net("critic", 1, self.actions.size, copies=self.critics)
        self.target = self.nets["target"] = self.critic.copy()
        self.actor_optimiser, self.critic_optimiser = Adam(self.actor), Adam(self.critic)

    def _random(self, state: Array) -> Array:
        return self.rng.uniform(-1, 1, (len(state), self.actions.size)).astype(np.float32)

    def _to_env(self, chosen: Array, obs: Array) -> Array:
        return self.actions.to_env(chosen)

    def _values(self, critic: Net, state: Tensor, action: Tensor) -> Tensor:
        """`(critics, batch)`, with no gradient for the critic."""
        return critic.fixed(torch.cat([state, action], dim=1)).squeeze(2)

    def _fit_critic(self, state: Tensor, action: Tensor, target: Tensor, lr: float) -> None:
        values = self.critic(torch.cat([state, action], dim=1)).squeeze(2)
        self.critic_optimiser.descend(smooth_l1_loss(values, target.expand_as(values)), lr)
        self.target.flat.lerp_(self.critic.flat, self.settings.tau)
