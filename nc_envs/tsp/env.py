"""`nc/TSP-v0`: build a tour, one city a step."""

import secrets
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from nc_envs.arrays import Array
from nc_envs.checks import whole
from nc_envs.tsp.batch import TourBatch
from nc_envs.tsp.instance import Instance
from nc_envs.tsp.view import TourView


class TSPEnv(TourView, gym.Env):
    """Visit every city once and return, by the shortest way.

    Arguments: `cities`, that many uniform random cities in the unit square, new for each episode
        (20 by default); or `instance`, an `Instance` or a TSPLIB file, the same for each episode.
    Observation: the coordinates, the visited flags, the first and the current city (`layout`).
    Action: the next city. The first action chooses where to start.
    Reward: minus the edge's length, in the instance's units. The last step pays the way home too.
    End: after the last city, or at a revisit, which costs more than any valid tour.
    Info: "length", the cost so far, and "revisit".
    """

    def __init__(
        self,
        cities: int | None = None,
        instance: Instance | str | Path | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._show(TourBatch(1, cities, instance), render_mode)
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space
        self.seeds = np.array([secrets.randbits(63)], np.uint64)
        self.episodes = np.zeros(1, np.uint64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=whole("seed", seed))
            self.seeds[0], self.episodes[0] = int(seed) % 2**64, 0
        obs = self.batch.restart(np.ones(1, bool), self.seeds, self.episodes)
        self.episodes[0] += 1
        return obs[0], self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self.episodes[0]:
            raise gym.error.ResetNeeded("Call reset() before step().")
        obs, reward, _, over = self.batch.step(np.ravel(action))
        return obs[0], reward.item(), over, False, self._info()

    def action_masks(self) -> Array:
        """True where a city is allowed."""
        return self.layout.mask(self.batch.obs[0])

    def render(self) -> Any:
        return self._frame(0)

    def _info(self) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        rows = self.batch.rows
        return {"length": rows["length"].item(), "revisit": rows["revisit"].item()}
