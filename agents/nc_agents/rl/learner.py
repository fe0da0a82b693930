"""What the deep learners share: features, networks, reward scale, saving."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nc_agents.agent import Agent
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.rl.discount import default_gamma
from nc_agents.rl.features import Features
from nc_agents.rl.net import Net
from nc_agents.settings import within
from nc_envs.arrays import Array
from nc_envs.tracking.layout import Layout

SMOOTHNESS = 0.2


class Learner(Agent):
    """A subclass gives `_train`. The networks that it makes with `_net` are saved."""

    @dataclass(frozen=True)
    class Settings:
        """
        Attributes:
            lr: The first learning rate. It falls linearly over each call of `learn`.
            gamma: The discount. By default 0.9 on a tracking task, else 0.99 for discrete actions
                and 0.98 for continuous ones.
            envs: Rows that are stepped together, where the env can be widened.
            smoothness: The weight of an actor's penalty on chatter. By default 0.2 on a tracking
                task, else 0.
        """

        lr: float = within(3e-3, 0, 10, search=(1e-4, 1e-2))
        gamma: float | None = within(None, 0, 1, search=(0.7, 0.995))
        hidden: tuple[int, ...] = within((64, 64), 1, 8192)
        envs: int = within(8, 1, 65_536)
        smoothness: float | None = within(None, 0, 1e3)
        device: str = "cpu"

    stateful = False

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        try:
            self.device = torch.empty(0, device=settings.device).device
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"The device {settings.device!r} is not available: {error}") from error
        self.features = Features(interface)
        self.gamma = default_gamma(interface) if settings.gamma is None else settings.gamma
        usual = SMOOTHNESS * isinstance(interface.layout, Layout)
        self.smoothness = usual if settings.smoothness is None else settings.smoothness
        self.generator = torch.Generator().manual_seed(seed)
        self.nets: dict[str, Net] = {}
        self.rewards = np.zeros(2)  # how many were seen, and the sum of their sizes
        self.seen = np.zeros(1)  # steps learned from

    def _learn(self, experience: Experience) -> None:
        threads = torch.get_num_threads()
        small = not self.features.image and max(self.settings.hidden, default=0) <= 128
        torch.set_num_threads(1 if small else threads)  # more would only wait for each other
        try:
            with torch.backends.cudnn.flags(enabled=True, deterministic=True):
                self._train(experience)
        finally:
            torch.set_num_threads(threads)

    def _train(self, experience: Experience) -> None:
        raise NotImplementedError

    def _net(self, name: str, outputs: int, more_inputs: int = 0, **options: Any) -> Net:
        first, *rest = self.features.shape
        shape, hidden = (first + more_inputs, *rest), self.settings.hidden
        self.nets[name] = Net(shape, hidden, outputs, self.generator, self.device, **options)
        return self.nets[name]

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _input(self, features: Array) -> Tensor:
        return self._tensor(self.features.scaled(features))

    def _noise(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator).to(self.device)

    def _note_rewards(self, reward: Array, terminated: Array) -> None:
        usual = reward[~terminated] if self.interface.layout else reward
        self.rewards += len(usual), np.abs(usual).sum()

    def _scaled_rewards(self, reward: Array) -> Array:
        """Rewards in units of their mean size. A rare huge one, such as a failure's, is clipped."""
        count, total = self.rewards
        limit = 20 / max(1 - self.gamma, 0.01)
        return (reward * (count / total if total else 1.0)).clip(-limit, limit).astype(np.float32)

    def _reset(self, n: int) -> None:
        if not self.seen[0]:
            raise RuntimeError(f"{self.name} must learn first.")

    def _state(self) -> dict[str, Array]:
        """The arrays, besides the networks, that `learn` changes in place."""
        return {"moments": self.features.moments, "rewards": self.rewards, "seen": self.seen}

    def _arrays(self) -> dict[str, Array]:
        return self._state() | {name: net.flat.cpu().numpy() for name, net in self.nets.items()}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        for name, array in self._state().items():
            array[...] = arrays[name]
        for name, net in self.nets.items():
            net.flat.copy_(torch.tensor(arrays[name]))
