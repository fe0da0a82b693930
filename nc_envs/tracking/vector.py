"""The tracking task as a native vector environment: one compiled call a step."""

from typing import Any

from gymnasium.vector import AutoresetMode
from numpy import ascontiguousarray, empty, float32, isnan

from nc_envs.arrays import Array
from nc_envs.plant import Plant
from nc_envs.tracking.batch import Batch, TaskEnv
from nc_envs.tracking.kernel import NAN_ACTION
from nc_envs.vector import Info, NativeVectorEnv, Step, checked_width


class TrackingVectorEnv(TaskEnv, NativeVectorEnv):
    """`num_envs` rows of `TrackingEnv`, with the same options.

    `threads` is the most that step the rows. By default a large batch uses every core.
    """

    def __init__(
        self,
        num_envs: int,
        plant: Plant | str,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: None = None,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        if render_mode is not None:
            raise ValueError('To render a vector env, give make_vec vectorization_mode="sync".')
        if max_episode_steps is not None:
            options["horizon"] = max_episode_steps
        spaces = self._adopt(plant, options)
        self.batch = Batch(self.task, (checked_width(num_envs),), threads)
        super().__init__(len(self.batch.rows), *spaces, autoreset_mode)
        self._masks = dict.fromkeys(("_output", "_reference", "_input"), self.every_row)

    def _restart(self, mask: Array) -> tuple[Array, Info]:
        obs, info = self.batch.restart(mask, self.seeds, self.episodes)
        return obs, info | self._masks

    def _advance(self, actions: Any) -> tuple[Step, bool]:
        batch, actions = self.batch, ascontiguousarray(actions, float32)
        if actions.shape != batch.input_shape:
            raise batch.wrong_shape(actions)
        obs, given = empty(batch.obs_shape, float32), empty(batch.input_shape)
        output, reference = empty(batch.output_shape), empty(batch.output_shape)
        reward, out = empty(self.num_envs), (obs, output, reference, given)
        terminated, truncated = empty(self.num_envs, bool), empty(self.num_envs, bool)
        over = batch.step(batch.record, batch.rows, actions, reward, terminated, truncated, out)
        if over == NAN_ACTION:
            raise ValueError(f"The action of env {isnan(actions).any(1).argmax()} contains NaN.")
        info = {"output": output, "reference": reference, "input": given, **self._masks}
        obs = batch.camera(obs) if batch.camera else obs
        return (obs, reward, terminated, truncated, info), over > 0
