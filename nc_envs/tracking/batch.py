"""The rows of a task with the kernel that steps them, shared by the single and the vector env."""

import weakref
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numba import typeof

from nc_envs.arrays import Array
from nc_envs.plant import Plant
from nc_envs.simulation import new_keys, specialise
from nc_envs.threads import row_ranges, side_by_side
from nc_envs.tracking.camera import Camera
from nc_envs.tracking.kernel import NAN_ACTION, build_kernel
from nc_envs.tracking.layout import Frames
from nc_envs.tracking.records import row_dtype, task_record
from nc_envs.tracking.task import Task, make_task

MAX_BYTES = 8 * 2**30


class Batch:
    """`shape` is `(n,)` for a vector env's arrays, and `()` for a single env's."""

    def __init__(self, task: Task, shape: tuple[int, ...], threads: int | None = 1) -> None:
        count, dtype = int(np.prod(shape)), row_dtype(task)
        if count * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"{count:,} envs of this plant need over {MAX_BYTES >> 30} GiB.")
        self.task, self.shape = task, shape
        self.record, self.rows = task_record(task), np.zeros(count, dtype)
        self.obs_shape = (*shape, task.layout.size)
        self.output_shape = (*shape, len(task.plant.outputs))
        self.input_shape = (*shape, len(task.plant.inputs))
        self.camera = Camera(task) if task.pixels else None
        plant = task.plant
        self.ranges = row_ranges(count, threads, plant.dynamics.work)
        if len(self.ranges) > 1 and not plant.dynamics.compiles(plant.params, plant.sizes):
            self.ranges = row_ranges(count, 1)  # Python holds the GIL, and may not expect threads
        self._records = [self.record, *(self.record.copy() for _ in self.ranges[1:])]
        self._connect()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "kernel": None, "step": None, "_code": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def restart(self, mask: Array, seeds: Array, episodes: Array) -> tuple[Array, dict[str, Any]]:
        """Begin the masked rows' episodes, and return every row's observation and info."""
        obs, given = np.empty(self.obs_shape, np.float32), np.empty(self.input_shape)
        output, reference = np.empty(self.output_shape), np.empty(self.output_shape)

        def restart(i: int, part: slice) -> None:
            out = tuple(np.atleast_2d(a)[part].ravel() for a in (obs, output, reference, given))
            rows = self.rows[part], mask[part], seeds[part], episodes[part]
            self.kernel.restart(self._records[i], *rows, out)

        side_by_side(restart, self.ranges)
        obs = self.camera(obs) if self.camera else obs
        return obs, {"output": output, "reference": reference, "input": given}

    def wrong_shape(self, actions: Array) -> ValueError:
        return ValueError(f"The action must have shape {self.input_shape}, not {actions.shape}.")

    def _connect(self) -> None:
        plant = self.task.plant
        self.kernel = specialise(build_kernel, plant.dynamics, plant.params, plant.sizes)
        self.step: Any = self._first_step
        keys = new_keys(len(self.rows))
        self.rows["key"] = np.arange(keys.start, keys.stop)
        weakref.finalize(self, plant.dynamics.release, keys)

    def _first_step(self, record: Array, rows: Array, actions: Array, *out: Any) -> Any:
        """Compile, and from now on call the machine code without Numba's slow check of types."""
        entry: Any = self.kernel.step_many if self.shape else self.kernel.step_one
        self._code = entry.compile(tuple(map(typeof, (record, rows, actions.copy(), *out))))
        self.step = self._code if len(self.ranges) == 1 else self._step_on_threads
        return self.step(record, rows, actions, *out)

    def _step_on_threads(self, _: Array, rows: Array, actions: Array, *results: Any) -> int:
        """Each thread has a task record of its own, because that holds the scratch space."""
        if np.isnan(actions).any():
            return NAN_ACTION
        *flat, out = results

        def step(i: int, part: slice) -> int:
            own = (array[part] for array in (rows, actions, *flat))
            return self._code(self._records[i], *own, tuple(array[part] for array in out))

        return sum(side_by_side(step, self.ranges))


class TaskEnv:
    """What the single and the vector env tell of their task."""

    def _adopt(self, plant: Plant | str, options: dict[str, Any]) -> tuple[Box, Box]:
        """Returns one row's observation space and action space."""
        self.task = task = make_task(plant, **options)
        self.options = {"plant": plant, **options}
        self.plant, self.dt, self.horizon = task.plant, task.plant.dt, int(task.plant.horizon)
        self.layout = Frames() if task.pixels else task.layout
        observations, actions = task.layout.spaces()
        return Frames().space() if task.pixels else observations, actions
