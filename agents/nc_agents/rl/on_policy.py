"""The loop of the learners that use each rollout once: collect, estimate advantages, update."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from nc_agents.experience import Experience, Stream
from nc_agents.interface import Interface
from nc_agents.rl.actor import Actor
from nc_agents.rl.learner import Learner
from nc_agents.rl.net import Adam
from nc_agents.rl.policies import Categorical, Gaussian
from nc_agents.settings import within
from nc_envs.arrays import Array


class Rollout(NamedTuple):
    x: Tensor  # the networks' input
    after: Tensor  # that of the state which was reached
    chosen: Tensor
    advantage: Tensor  # standardised
    returns: Tensor  # in the critic's units


def advantages(
    reward: Array,
    value: Array,
    reached: Array,
    terminated: Array,
    over: Array,
    gamma: float,
    lam: float,
) -> Array:
    """Generalised advantage estimates (Schulman et al., 2016). All arrays are (steps, rows).

    A(t) = δ(t) + γλ A(t+1) within an episode, where δ(t) = r(t) + γ reached(t) − value(t).
    `reached` is the value of the state that step t led to. It counts unless that step terminated,
    so a time limit bootstraps.
    """
    result = reward + gamma * reached * ~terminated - value
    carried = gamma * lam * ~over
    for t in reversed(range(len(result) - 1)):
        result[t] += carried[t] * result[t + 1]
    return result


class OnPolicy(Learner):
    """A subclass gives `_update`."""

    @dataclass(frozen=True)
    class Settings(Learner.Settings):
        """
        Attributes:
            rollout: The steps between updates. By default the budget's 200th, from 128 to 8,192.
            log_std: The log of a continuous action's first standard deviation.
        """

        envs: int = within(16, 1, 65_536)
        rollout: int | None = within(None, 2, 10**8)
        log_std: float = within(-1.0, -5, 0.5, search=(-2.5, 0.0))

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        discrete = isinstance(interface.action_space, spaces.Discrete)
        self.policy: Any = (
            Categorical(interface) if discrete else Gaussian(interface, settings.log_std)
        )
        net = self._net("actor", self.policy.outputs, smooth=True, last_gain=0.01)
        self.actor = Actor(net, self.policy.outputs // 2, self.smoothness * (not discrete), 0.5)
        self.critic = self._net("critic", 1, smooth=True)
        self.critic_optimiser = Adam(self.critic, max_norm=0.5)
        self.value_scale = np.array([0.0, 1.0])  # a value is mean + deviation · the critic's output

    def _update(self, rollout: Rollout, lr: float) -> None:
        raise NotImplementedError

    def _lambda(self) -> float:
        raise NotImplementedError

    def _fit_critic(self, x: Tensor, returns: Tensor, lr: float) -> None:
        tape = self.critic.forward(x)
        self.critic_optimiser.descend(tape, (tape[-1] - returns[:, None]).mul_(2), lr)

    def _state(self) -> dict[str, Array]:
        return super()._state() | {"value_scale": self.value_scale}

    def _act(self, obs: Array) -> Array:
        x = self._input(self.features(obs))
        return self.policy.to_env(self.policy.mode(self.actor.net(x), x).cpu().numpy(), obs)

    def _train(self, experience: Experience) -> None:
        size = self.settings.rollout or int(np.clip(experience.left // 200, 128, 8192))
        stream = experience.stream(min(self.settings.envs, size // 2))
        total, length = stream.left, max(size // stream.width, 1)
        while stream.left:
            lr = self.settings.lr * (0.03 + 0.97 * stream.left / total)
            rollout, states = self._collect(
                stream, length if stream.left >= 2 * length else stream.left
            )
            self._update(rollout, lr)
            self.features.observe(states)
            self.seen += len(states)

    def _collect(self, stream: Stream, length: int) -> tuple[Rollout, Array]:
        observed, choices, steps = [], [], []
        for _ in range(length):
            observed.append(self.features(stream.obs))
            x = self._input(observed[-1])
            choices.append(self.policy.draw(self.actor.net(x), x, self.generator))
            steps.append(stream.step(self.policy.to_env(choices[-1].cpu().numpy(), stream.obs)))
        _, reward, terminated, truncated, reached = map(np.array, zip(*steps, strict=True))
        self._note_rewards(reward, terminated)
        states = np.concatenate(observed)
        x, after = self._input(states), self._input(self.features(np.concatenate(reached)))
        value, following = (self._value(part).reshape(reward.shape) for part in (x, after))
        over, reward = terminated | truncated, self._scaled_rewards(reward)
        gain = advantages(reward, value, following, terminated, over, self.gamma, self._lambda())
        returns = self._in_critic_units((gain + value).ravel())
        gain = (gain - gain.mean()).ravel() / (gain.std() + 1e-8)
        targets = (self._tensor(part.astype(np.float32)) for part in (gain, returns))
        return Rollout(x, after, torch.cat(choices), *targets), states

    def _value(self, x: Tensor) -> Array:
        mean, deviation = self.value_scale
        return mean + deviation * self.critic(x).cpu().numpy()

    def _in_critic_units(self, returns: Array) -> Array:
        """Follow the returns' mean and spread, and leave the critic's values as they are."""
        (mean, deviation), share = self.value_scale, 0.1 if self.seen[0] else 1.0
        new_mean = mean + share * (returns.mean() - mean)
        spread = np.sqrt(np.mean((returns - new_mean) ** 2))
        new_deviation = max(deviation + share * (spread - deviation), 1e-2)
        if self.seen[0]:
            weight, bias = self.critic.layers[-1]
            weight *= deviation / new_deviation
            bias.mul_(deviation / new_deviation).add_((mean - new_mean) / new_deviation)
        self.value_scale[:] = new_mean, new_deviation
        return (returns - new_mean) / new_deviation
