"""Stable-Baselines3's algorithms at their default settings, behind the agent protocol."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.preprocessing import is_image_space

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.rl.actions import Continuous
from nc_agents.settings import within
from nc_baselines.yardsticks.vec_env import JointChoices, StreamVecEnv
from nc_envs.arrays import Array


class SB3(Agent):
    """The one adapter. A subclass names the algorithm, and says how it fits a budget."""

    @dataclass(frozen=True)
    class Settings:
        """None leaves SB3's default."""

        lr: float | None = within(None, 0, 10, search=(1e-4, 1e-2))
        gamma: float | None = within(None, 0, 1, search=(0.7, 0.995))
        hidden: tuple[int, ...] | None = within(None, 1, 8192)
        device: str = "cpu"

    stateful = False
    algorithm: ClassVar[str]
    envs: ClassVar[int] = 1  # with more, SB3 would make fewer updates of the same steps
    choices: JointChoices | None = None

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if isinstance(interface.action_space, spaces.Box):
            Continuous(interface)
        self.model: Any = None

    def _options(self, width: int, steps: int) -> dict[str, Any]:
        """What the algorithm needs beyond its defaults."""
        return {}

    def _round(self) -> int:
        """The steps that SB3 collects before it looks at the budget again."""
        return self.model.train_freq.frequency * self.model.n_envs

    def _build(self, env: StreamVecEnv, steps: int) -> Any:
        settings = self.settings
        hidden = settings.hidden and {"net_arch": list(settings.hidden)}
        chosen = {"learning_rate": settings.lr, "gamma": settings.gamma, "policy_kwargs": hidden}
        options = {name: value for name, value in chosen.items() if value is not None}
        policy = "CnnPolicy" if is_image_space(env.observation_space) else "MlpPolicy"
        options |= self._options(env.num_envs, steps)
        model = resolve_name(self.algorithm)(policy, env, device=settings.device, **options)
        model.set_logger(Logger(None, []))
        return model

    def _learn(self, experience: Experience) -> None:
        env = StreamVecEnv(self.interface, experience.stream(self.envs), self.choices)
        with _own_generators(int(self.rng.integers(2**31))):
            earlier, self.model = self.model, self._build(env, experience.left)
            if earlier is not None and earlier.num_timesteps and earlier.n_envs == env.num_envs:
                self.model = earlier
                self.model.set_env(env)
            elif earlier is not None:
                self.model.policy.load_state_dict(earlier.policy.state_dict())
            steps = experience.left // self._round() * self._round()
            self.model.learn(steps, reset_num_timesteps=False)

    def _act(self, obs: Array) -> Array:
        if self.model is None:
            raise RuntimeError(f"{self.name} must learn first.")
        actions = self._predict(obs)
        return self.choices.to_env(actions, obs) if self.choices else actions

    def _predict(self, obs: Array) -> Array:
        return self.model.predict(obs, deterministic=True)[0]

    def _arrays(self) -> dict[str, Array]:
        weights = self.model.policy.state_dict() if self.model else {}
        return {name: tensor.cpu().numpy() for name, tensor in weights.items()}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        if arrays:
            with _own_generators(0):
                self.model = self._build(StreamVecEnv(self.interface, None, self.choices), 2048)
            self.model.policy.load_state_dict({k: torch.tensor(v) for k, v in arrays.items()})


class A2C(SB3):
    """Stable-Baselines3's A2C."""

    algorithm = "stable_baselines3:A2C"

    def _round(self) -> int:
        return self.model.n_steps * self.model.n_envs


class PPO(A2C):
    """Stable-Baselines3's PPO, with its rollout of 2,048 steps shared among 8 envs."""

    algorithm = "stable_baselines3:PPO"
    envs = 8

    def _options(self, width: int, steps: int) -> dict[str, Any]:
        rollout = min(2048, max(steps // 64, 1) * 64)
        return {"n_steps": max(rollout // width, 2)}


class MaskablePPO(PPO):
    """sb3-contrib's PPO with action masks."""

    algorithm = "sb3_contrib:MaskablePPO"

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if not hasattr(interface.layout, "mask"):
            raise UnsuitableError("sb3-maskable-ppo needs an env with action masks.")
        try:
            resolve_name(self.algorithm)
        except ImportError as error:
            raise UnsuitableError("sb3-maskable-ppo needs the package sb3-contrib.") from error

    def _predict(self, obs: Array) -> Array:
        masks = self.interface.layout.mask(obs)
        return self.model.predict(obs, deterministic=True, action_masks=masks)[0]


class DQN(SB3):
    """Stable-Baselines3's DQN. On a continuous plant, it chooses among the increments of `dqn`."""

    algorithm = "stable_baselines3:DQN"

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if isinstance(interface.action_space, spaces.Box):
            self.choices = JointChoices(interface)

    def _options(self, width: int, steps: int) -> dict[str, Any]:
        return {"buffer_size": _room(self.interface)}


class SAC(SB3):
    """Stable-Baselines3's SAC."""

    algorithm = "stable_baselines3:SAC"

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        Continuous(interface)

    def _options(self, width: int, steps: int) -> dict[str, Any]:
        return {"buffer_size": _room(self.interface)}


class TD3(SAC):
    """Stable-Baselines3's TD3, with the usual exploration noise of 0.1: by default it has none."""

    algorithm = "stable_baselines3:TD3"

    def _options(self, width: int, steps: int) -> dict[str, Any]:
        space = self.interface.action_space
        noise = NormalActionNoise(np.zeros(space.shape), np.full(space.shape, 0.1))
        return super()._options(width, steps) | {"action_noise": noise}


class DDPG(TD3):
    """Stable-Baselines3's DDPG, with the usual exploration noise of 0.1."""

    algorithm = "stable_baselines3:DDPG"


def _room(interface: Interface) -> int:
    """SB3's million transitions, or as many as fit in 4 GB."""
    space = interface.observation_space
    return min(10**6, 2 * 10**9 // (int(np.prod(space.shape)) * space.dtype.itemsize))


@contextmanager
def _own_generators(seed: int) -> Iterator[None]:
    """SB3 draws from the global generators: seed them, and give them back as they were."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng():
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.manual_seed(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
