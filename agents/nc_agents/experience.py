"""An agent's only way to the plant while it learns, with the one counter of its budget."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
lazy from rich.progress import Progress

import nc_envs
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.registry import is_registered, vector_like

EnvLike = Any  # an id, an env, a plant, or a function that makes an env
TRAINING_SEEDS = 2**40  # and up: validation and test episodes have lower seeds
CURVE_POINTS = 100


def as_env(env: EnvLike) -> Any:
    """The env itself, or a new one from an id, a plant or a function."""
    if isinstance(env, gym.Env | VectorEnv):
        return env
    if isinstance(env, str) and not is_registered(env):
        return gym.make(env)
    if isinstance(env, str | nc_envs.Plant):
        return nc_envs.make(env)
    if callable(env):
        return env()
    raise TypeError(
        f"Expected an id, an env, a plant or a function that makes an env, not {env!r}."
    )


class Transition(NamedTuple):
    """One step of every row. Where an episode ended, `obs` already begins the next one."""

    obs: Array
    reward: Array
    terminated: Array
    truncated: Array
    reached: Array  # the observation that the action led to, before any reset


class Experience:
    """Counted access to an env.

    A plain `nc` env is rebuilt as wide as asked, and an id or a function is called for each row.
    Any other env, such as one that the user wrapped, is stepped itself, as a single row.
    """

    def __init__(
        self,
        env: EnvLike,
        steps: int,
        rng: np.random.Generator,
        progress: bool | Callable[[int], None] = False,
    ) -> None:
        if not (
            isinstance(steps, int | float | np.number) and 0 <= steps < 2**62 and steps % 1 == 0
        ):
            raise ValueError(f"steps must be a whole number, 0 or more, not {steps!r}.")
        self.budget, self.used = int(steps), 0
        self.failures = 0  # episodes that terminated
        self.curve: list[tuple[int, float]] = []
        self._source, self._env, self._rng = env, as_env(env), rng
        self._native = vector_like(self._env)
        if isinstance(self._env, VectorEnv) and not self._native:
            raise TypeError("learn takes an id, a single env or a function, not this vector env.")
        self.interface = Interface.of(self._env)
        self.horizon: int | None = getattr(self._env.unwrapped, "horizon", None)
        self._exits = ExitStack()
        if self._env is not env:
            self._exits.callback(self._env.close)
        self._report = self._bar() if progress is True else progress
        self._returns: list[float] = []
        self._next_point = 0
        self._idle: dict[int, VectorEnv] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._add_point()
        self._exits.close()

    @property
    def left(self) -> int:
        return self.budget - self.used

    @contextmanager
    def limited(self, steps: int) -> Iterator[None]:
        """Within the block, at most `steps` are left."""
        whole, self.budget = self.budget, self.used + min(steps, self.left)
        try:
            yield
        finally:
            self.budget = whole

    def stream(self, width: int) -> Stream:
        """Up to `width` rows, which begin new episodes by themselves."""
        width = max(1, min(width, self.left))
        if self._native:
            return Stream(self, self._native(width, AutoresetMode.SAME_STEP))
        others = [] if self._env is self._source else [self._source] * (width - 1)
        rows = [self._env, *(self._exits.enter_context(as_env(other)) for other in others)]
        return Stream(self, serial(rows))

    def rollout(self, law: Any, gains: Array, seeds: Array, length: int) -> Array:
        """The cost a step `(len(gains), len(seeds))` of each set of gains on each seed's episode.

        `law.controller(gains)` gives a compiled function from a batch of observations to actions.
        Episodes are cut at `length` steps. Nothing else of them is shown.
        """
        each, rows = np.repeat(gains, len(seeds), axis=0), np.tile(seeds, len(gains))
        if len(rows) * length > self.left:
            raise RuntimeError("The rollout could overrun the budget.")
        width = 2048 if self._native else 1
        parts = (slice(first, first + width) for first in range(0, len(rows), width))
        costs = [self._play(law, each[part], rows[part], length) for part in parts]
        return np.concatenate(costs).reshape(len(gains), -1)

    def seeds(self, count: int) -> Array:
        """Fresh training seeds."""
        return self._rng.integers(TRAINING_SEEDS, 2 * TRAINING_SEEDS, count)

    def _play(self, law: Any, gains: Array, seeds: Array, length: int) -> Array:
        width = len(seeds)
        if width not in self._idle:
            native = self._native and self._native(width, AutoresetMode.DISABLED)
            self._idle[width] = native or serial([self._env])
        envs, control = self._idle[width], law.controller(gains)
        obs, _ = envs.reset(seed=(seeds % TRAINING_SEEDS + TRAINING_SEEDS).tolist())
        total, running, steps = np.zeros(width), width, 0
        for _ in range(length):  # a failed row of a native env stands still, at no cost
            steps += running
            obs, reward, terminated, truncated, _ = envs.step(control(obs))
            total += reward
            if not (running := width - int(np.count_nonzero(terminated | truncated))):
                break
        self.failures += int(np.count_nonzero(terminated))
        self.spend(steps, [total.mean() * (self.horizon or length) / length])
        return -total / length

    def spend(self, steps: int, returns: Any = ()) -> None:
        """Count steps, and note the returns of the episodes that they finished."""
        self.used += int(steps)
        self._returns.extend(returns)
        if self.used >= self._next_point:
            self._next_point = self.used + self.budget // CURVE_POINTS
            self._add_point()

    def _add_point(self) -> None:
        if self._returns:
            self.curve.append((self.used, float(np.mean(self._returns))))
            self._returns.clear()
        if self._report:
            self._report(self.used)

    def _bar(self) -> Callable[[int], None]:
        bar = self._exits.enter_context(Progress())
        task = bar.add_task("Learning", total=self.budget)
        return lambda used: bar.update(task, completed=used)


class Stream:
    """Rows of episodes without end, for as long as the budget lasts. `obs` is the present one."""

    def __init__(self, experience: Experience, envs: VectorEnv) -> None:
        self._experience, self._envs, self.width = experience, envs, envs.num_envs
        self._returns = np.zeros(self.width)
        self.seeds = experience.seeds(self.width)
        self.obs, _ = envs.reset(seed=self.seeds.tolist())

    @property
    def left(self) -> int:
        """The calls of `step` that the budget still allows."""
        return self._experience.left // self.width

    def step(self, actions: Array) -> Transition:
        if not self.left:
            raise RuntimeError("The budget of steps is used up.")
        self.obs, reward, terminated, truncated, info = self._envs.step(actions)
        self._returns += reward
        reached, finished = self.obs, ()
        if "final_obs" in info:
            over, reached = info["_final_obs"], self.obs.copy()
            reached[over] = np.stack(info["final_obs"][over])
            finished = self._returns[over]
            self._experience.failures += int(np.count_nonzero(terminated))
            self._returns[over] = 0.0
        self._experience.spend(self.width, finished)
        return Transition(self.obs, reward, terminated, truncated, reached)

    def restart(self, mask: Array) -> None:
        """Abandon the episodes of these rows, and begin new ones."""
        self.obs, _ = self._envs.reset(options={"reset_mask": mask})
        self._returns[mask] = 0.0


def serial(rows: list[gym.Env]) -> VectorEnv:
    """The envs as a vector env that leaves them open."""
    envs = SyncVectorEnv(
        [lambda env=env: env for env in rows],
        autoreset_mode=AutoresetMode.SAME_STEP,
    )
    envs.closed = True
    return envs
