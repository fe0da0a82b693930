"""The tracking task as a Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from numpy import ascontiguousarray, empty, float32

from nc_envs.arrays import Array
from nc_envs.checks import whole
from nc_envs.names import require_known
from nc_envs.plant import Plant
from nc_envs.tracking.batch import Batch, TaskEnv
from nc_envs.tracking.layout import SIGNALS
lazy from nc_envs.tracking.render import LiveView


class TrackingEnv(TaskEnv, gym.Env):
    """Make the plant's outputs follow a reference.

    Action: one float32 in [-1, 1] for each input, spanning its limits. More is clipped.
    Observation: a flat float32 vector, with the named slices of `layout`.
    Reward: minus the step's cost, as `Task` defines it.
    End: divergence or a safety limit terminates, and the horizon truncates.
    Info: the true `output`, the `reference` and the `input` given, in physical units.
    Options: `scenario`, and any field of `Task` or `Scenario`, or `Plant`'s limits and values.
    """

    metadata = {"render_modes": ["rgb_array", "human"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, plant: Plant | str, render_mode: str | None = None, **options: Any) -> None:
        require_known("render_mode", filter(None, [render_mode]), self.metadata["render_modes"])
        self.observation_space, self.action_space = self._adopt(plant, options)
        self.render_mode = render_mode
        self.batch = Batch(self.task, ())
        self._seed: int | None = None
        self._episode = 0
        self._trace: dict[str, list[Array]] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=whole("seed", seed))
            self._seed, self._episode = int(seed) % 2**64, 0
        elif self._seed is None:
            self._seed = int(self.np_random.integers(2**63))
        seed_and_episode = np.array([[self._seed], [self._episode]], np.uint64)
        obs, info = self.batch.restart(np.ones(1, bool), *seed_and_episode)
        self._episode += 1
        if self.render_mode:
            self._trace = {name: [] for name in SIGNALS}
            self._note(info)
        return obs, info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        batch, action = self.batch, ascontiguousarray(action, float32)
        if action.shape != batch.input_shape:
            raise batch.wrong_shape(action)
        if not self._episode:
            raise gym.error.ResetNeeded("Call reset() before step().")
        obs, given = empty(batch.obs_shape, float32), empty(batch.input_shape)
        output, reference = empty(batch.output_shape), empty(batch.output_shape)
        reward, terminated, truncated = batch.step(
            batch.record, batch.rows, action, (obs, output, reference, given)
        )
        if reward != reward:
            raise ValueError(f"The action contains NaN: {action}.")
        info = {"output": output, "reference": reference, "input": given}
        if self.render_mode:
            self._note(info)
        return batch.camera(obs) if batch.camera else obs, reward, terminated, truncated, info

    def render(self) -> Any:
        if not self._episode:
            raise gym.error.ResetNeeded("Call reset() before render().")
        return self._view.frame(self._trace) if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if view := vars(self).pop("_view", None):
            view.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_view"}

    def _note(self, info: dict[str, Array]) -> None:
        for name, values in self._trace.items():
            values.append(info[name].copy())
        if self.render_mode == "human":
            self._view.show(self._trace)

    @cached_property
    def _view(self) -> LiveView:
        return LiveView(self.plant, human=self.render_mode == "human")
