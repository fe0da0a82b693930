"""Deterministic policy gradients: DDPG (Lillicrap et al., 2016) and TD3 (Fujimoto et al., 2018).

    critic:  Q(s, a) → r + γ Q′(s′, μ′(s′))        actor:  maximise Q(s, μ(s))

TD3 adds twin critics, noise on the target's action, and delayed actor updates. Departures: the
exploration noise is Gaussian and shrinks over the budget, the critic's loss is Huber's, and a small
penalty keeps the actor's tanh from saturating, where it would stop learning.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.interface import Interface
from nc_agents.rl.actor_critic import ActorCritic
from nc_agents.rl.off_policy import Batch
from nc_agents.settings import within
from nc_envs.arrays import Array


class TD3(ActorCritic):
    """Twin delayed deep deterministic policy gradient."""

    @dataclass(frozen=True)
    class Settings(ActorCritic.Settings):
        """
        Attributes:
            noise: The exploration's standard deviation at first. It ends at a fifth of this.
            smoothing: That of the noise on a target's action.
            delay: Critic updates for each of the actor.
        """

        noise: float = within(0.3, 0, 10, search=(0.05, 0.6))
        smoothing: float = within(0.05, 0, 10)
        delay: int = within(2, 1, 1000)

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.slow_actor = self.nets["slow_actor"] = self.actor.net.copy()

    def _choose(self, state: Array, explore: float | None) -> Array:
        action = self.actor.net(self._input(state)).tanh_()
        if explore is not None:
            size = self.settings.noise * (1 - 0.8 * explore)
            action = action.add_(self._noise(*action.shape), alpha=size).clamp_(-1, 1)
        return action.cpu().numpy()

    def _update(self, batch: Batch, lr: float) -> None:
        state, action, reward, discount, reached = batch
        following = self.slow_actor(reached).tanh_()
        if self.settings.smoothing:
            noise = self._noise(*action.shape).clamp_(-2.5, 2.5)
            following.add_(noise, alpha=self.settings.smoothing).clamp_(-1, 1)
        value = self._target_value(reached, following)
        self._fit_critic(state, action, reward.addcmul(discount, value), lr)
        if self.critic_optimiser.steps % self.settings.delay == 0:
            drive = self.actor.forward(state, reached)
            action = drive.tanh()
            slope = self._gain(state, action).mul_(action.square().sub_(1))
            self.actor.descend(slope.add_(drive, alpha=2e-3), lr)
            self.slow_actor.flat.lerp_(self.actor.net.flat, self.settings.tau)


class DDPG(TD3):
    """Deep deterministic policy gradient."""

    @dataclass(frozen=True)
    class Settings(TD3.Settings):
        smoothing: float = within(0.0, 0, 10)
        delay: int = within(1, 1, 1000)

    critics = 1
