"""What SAC, TD3 and DDPG share: continuous actions, and critics of state and action."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_agents.rl.actions import Continuous
from nc_agents.rl.actor import Actor
from nc_agents.rl.net import Adam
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
        net = self._net("actor", self.outputs_per_action * self.actions.size, last_gain=0.01)
        self.actor = Actor(net, self.actions.size, self.smoothness)
        self.critic = self._net("critic", 1, self.actions.size, copies=self.critics)
        self.target = self.nets["target"] = self.critic.copy()
        self.critic_optimiser = Adam(self.critic)

    def _random(self, state: Array) -> Array:
        return self.rng.uniform(-1, 1, (len(state), self.actions.size)).astype(np.float32)

    def _to_env(self, chosen: Array, obs: Array) -> Array:
        return self.actions.to_env(chosen)

    def _target_value(self, state: Tensor, action: Tensor) -> Tensor:
        """The lowest of the target critics' values."""
        return self.target(torch.cat([state, action], dim=1)).amin(0).squeeze(1)

    def _gain(self, state: Tensor, action: Tensor) -> Tensor:
        """∂Q/∂action, for the critics' mean."""
        tape = self.critic.forward(torch.cat([state, action], dim=1))
        return self.critic.input_slope(tape, self.actions.size)

    def _fit_critic(self, state: Tensor, action: Tensor, target: Tensor, lr: float) -> None:
        tape = self.critic.forward(torch.cat([state, action], dim=1))
        error = (tape[-1] - target[:, None]).clamp_(-1, 1)  # Huber's loss has this slope
        self.critic_optimiser.descend(tape, error, lr)
        self.target.flat.lerp_(self.critic.flat, self.settings.tau)
