"""Many tours at once, in one compiled call a step."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from nc_envs.arrays import Array
from nc_envs.tsp.batch import TourBatch
from nc_envs.tsp.instance import Instance
from nc_envs.tsp.view import TourView
from nc_envs.vector import Info, NativeVectorEnv, Step, checked_width


class TSPVectorEnv(TourView, NativeVectorEnv):
    """`num_envs` rows of `TSPEnv`. A window shows the first row. `threads` is as for tracking."""

    def __init__(
        self,
        num_envs: int = 1,
        cities: int | None = None,
        instance: Instance | str | Path | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
    ) -> None:
        num_envs = checked_width(num_envs)
        batch = TourBatch(num_envs, cities, instance, threads)
        super().__init__(num_envs, batch.observation_space, batch.action_space, autoreset_mode)
        self._show(batch, render_mode)

    def action_masks(self) -> Array:
        """True where a city is allowed: (num_envs, cities)."""
        return self.layout.mask(self.batch.obs)

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return tuple(self._frame(row) for row in range(self.num_envs))
        return self._frame(0)

    def _advance(self, actions: Any) -> tuple[Step, bool]:
        obs, reward, over, any_over = self.batch.step(np.asarray(actions))
        return (obs, reward, over, np.zeros(self.num_envs, bool), self._info()), any_over

    def _restart(self, mask: Array) -> tuple[Array, Info]:
        return self.batch.restart(mask, self.seeds, self.episodes), self._info()

    def _info(self) -> Info:
        if self.render_mode == "human":
            self.render()
        rows = self.batch.rows
        info = {"length": rows["length"].copy(), "revisit": rows["revisit"].copy()}
        return info | {"_length": self.every_row, "_revisit": self.every_row}
