"""The loop of the learners that replay: act, store, and update from samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from nc_agents.experience import Experience
from nc_agents.rl.learner import Learner
from nc_agents.rl.replay import Replay
from nc_agents.settings import within
from nc_envs.arrays import Array

Batch = tuple[Tensor, Tensor, Tensor, Tensor, Tensor]  # the fields of `Sample`


class OffPolicy(Learner):
    """A subclass gives `actions`, `_choose`, `_to_env` and `_update`."""

    @dataclass(frozen=True)
    class Settings(Learner.Settings):
        """
        Attributes:
            updates: Gradient steps for each plant step. By default fewer, the larger the budget.
            warmup: Random steps before the first update, and at most a tenth of the budget.
            tau: The share by which a target network moves in an update.
            n_step: The steps of real reward in a target. None is 6% of the discount's horizon, so
                1 on a tracking task, where exploration would bias a longer return.
        """

        batch: int = within(256, 1, 10**6)
        updates: float | None = within(None, 0, 1000)
        warmup: int = within(400, 0, 10**9)
        tau: float = within(0.05, 0, 1, search=(0.003, 0.2))
        n_step: int | None = within(1, 1, 1000)

    replay: Any = None

    def _choose(self, state: Array, explore: float | None) -> Array:
        """Actions in the learner's own terms. `explore` is the share of the budget that is used."""
        raise NotImplementedError

    def _random(self, state: Array) -> Array:
        raise NotImplementedError

    def _to_env(self, chosen: Array, obs: Array) -> Array:
        raise NotImplementedError

    def _update(self, batch: Batch, lr: float) -> None:
        raise NotImplementedError

    def _act(self, obs: Array) -> Array:
        return self._to_env(self._choose(self.features(obs), explore=None), obs)

    def _train(self, experience: Experience) -> None:
        settings, stream = self.settings, experience.stream(self.settings.envs)
        rounds, state, owed = stream.left, self.features(stream.obs), 0.0
        steps, earlier = rounds * stream.width, self.seen[0]
        rate = settings.updates
        rate = min(0.5, 40 / np.sqrt(steps + 1)) if rate is None else rate
        warmup = min(settings.warmup, steps // 10)
        if self.replay is None:
            self.replay = Replay(state, self._random(state))
        self.replay.begin()
        for done in range(rounds):
            self.features.observe(state)
            progress = self.seen[0] / (earlier + steps)
            chosen = (
                self._choose(state, progress) if self.seen[0] >= warmup else self._random(state)
            )
            step = stream.step(self._to_env(chosen, stream.obs))
            following = self.features(step.obs)
            reached = following if step.reached is step.obs else self.features(step.reached)
            self.replay.add(state, chosen, step, reached)
            self._note_rewards(step.reward, step.terminated)
            state, self.seen[0] = following, self.seen[0] + stream.width
            owed += rate * stream.width if len(self.replay) >= warmup else 0.0
            for _ in range(int(owed)):
                self._update(self._sample(), settings.lr * (1 - 0.97 * done / rounds))
            owed %= 1

    def _sample(self) -> Batch:
        steps = self.settings.n_step or max(round(0.06 / max(1 - self.gamma, 0.01)), 1)
        first = self.rng.integers(len(self.replay), size=self.settings.batch)
        sample = self.replay.sample(first, self.gamma, steps)
        rest = (sample.action, self._scaled_rewards(sample.reward), sample.discount)
        action, reward, discount = map(self._tensor, rest)
        return self._input(sample.state), action, reward, discount, self._input(sample.reached)
