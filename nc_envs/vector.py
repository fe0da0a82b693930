"""The Gymnasium vector interface over a batch of rows that compiled code steps in one call."""

import secrets
from abc import abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from nc_envs.arrays import Array
from nc_envs.checks import whole
from nc_envs.names import require_known

MAX_ENVS = 2**22
Info = dict[str, Any]
Step = tuple[Array, Array, Array, Array, Info]


def checked_width(num_envs: Any) -> int:
    return whole("num_envs", num_envs, 1, MAX_ENVS)


class NativeVectorEnv(VectorEnv):
    """Seeding, reset masks and the three autoreset modes. Subclasses step and restart the rows.

    `seeds[i]` and `episodes[i]` (how many it has begun since) name row i's episode, so row i equals
    a single env with the same seed, whatever the actions were.
    """

    def __init__(
        self,
        num_envs: int,
        observation_space: gym.Space,
        action_space: gym.Space,
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        self.num_envs = num_envs
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)
        modes = [mode.value for mode in AutoresetMode]
        require_known("autoreset_mode", [getattr(autoreset_mode, "value", autoreset_mode)], modes)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.seeds = np.uint64(secrets.randbits(63)) + np.arange(num_envs, dtype=np.uint64)
        self.episodes = np.zeros(num_envs, np.uint64)
        self.every_row = np.ones(num_envs, bool)
        self.every_row.flags.writeable = False
        self._pending: Array | None = None
        self._started = False

    @abstractmethod
    def _advance(self, actions: Any) -> tuple[Step, bool]:
        """Step every row into fresh arrays, and say whether any episode is over."""

    @abstractmethod
    def _restart(self, mask: Array) -> tuple[Array, Info]:
        """Begin the masked rows' episodes. Return fresh observations and info for all rows."""

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | Array | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, Info]:
        """Begin episodes in all rows, or in those of `options["reset_mask"]`."""
        mask = np.array((options or {}).get("reset_mask", self.every_row))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, one for each env.")
        if not (self._started or mask.all()):
            raise gym.error.ResetNeeded("Reset every env once before using a reset_mask.")
        if seed is not None:
            self._reseed(seed, mask)
        if self._pending is not None:
            self._pending &= ~mask
        self._started = True
        return self._begin(mask)

    def step(self, actions: Any) -> Step:
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        step, any_over = self._advance(actions)
        if not any_over and self._pending is None:
            return step
        obs, reward, terminated, truncated, info = step
        if self._pending is not None:
            mask, self._pending = self._pending, None
            obs, info = self._begin(mask)
            reward[mask], terminated[mask], truncated[mask] = 0.0, False, False
        over = terminated | truncated
        if over.any() and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._pending = over
        elif over.any() and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final_obs = np.full(self.num_envs, None, object)
            final_obs[over] = np.fromiter(obs[over], object)
            final_info = {key: over if key[0] == "_" else value for key, value in info.items()}
            obs, info = self._begin(over)
            info |= {"final_obs": final_obs, "_final_obs": over}
            info |= {"final_info": final_info, "_final_info": over}
        return obs, reward, terminated, truncated, info

    def _begin(self, mask: Array) -> tuple[Array, Info]:
        result = self._restart(mask)
        self.episodes += mask
        return result

    def _reseed(self, seed: Any, mask: Array) -> None:
        if not isinstance(seed, Collection):
            super().reset(seed=whole("seed", seed))
            seeds = np.uint64(int(seed) % 2**64) + np.arange(self.num_envs, dtype=np.uint64)
        elif len(seed) == self.num_envs:
            mask = mask & [one is not None for one in seed]
            seeds = np.array([int(one or 0) % 2**64 for one in seed], np.uint64)
        else:
            raise ValueError(f"Got {len(seed)} seeds for {self.num_envs} envs.")
        self.seeds[mask], self.episodes[mask] = seeds[mask], 0
