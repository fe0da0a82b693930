"""Pixel observations: the plant's sketch, drawn fast enough to train on."""

import math

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled
from nc_envs.plant import bounds
from nc_envs.tracking.layout import Frames
from nc_envs.tracking.task import Task

FRAMES, SIZE = Frames.count, Frames.size
PLANT_SHADE, TARGET_SHADE = 160, 95  # they add up, so neither hides the other
WIDTH = 1.6  # pixels from a line's middle to where it has faded


class Camera:
    """Four frames, oldest first. Each shows the measured output then, and the target 4 steps on."""

    def __init__(self, task: Task) -> None:
        self.layout, self.sketch = task.layout, task.plant.sketch
        low, high = bounds(task.plant.outputs)
        self.middle, self.half = (low + high) / 2, (high - low) / 2
        ages = np.arange(FRAMES)[::-1]
        self.past = np.minimum(ages, task.history - 1)
        self.ahead = np.minimum(FRAMES - ages, task.preview)

    def __call__(self, obs: Array) -> Array:
        frames = np.zeros((*obs.shape[:-1], FRAMES, SIZE, SIZE), np.uint8)
        for part, rows, shade in (
            ("outputs", self.past, PLANT_SHADE),
            ("reference", self.ahead, TARGET_SHADE),
        ):
            values = self.middle + self.half * self.layout.part(obs, part)[..., rows, :]
            lines = np.ascontiguousarray(self.sketch(values), float)  # type: ignore[misc]
            _draw(frames.reshape(-1, SIZE, SIZE), lines.reshape(-1, *lines.shape[-2:]), shade)
        return frames


@compiled
def _draw(frames: Array, lines: Array, shade: int) -> None:
    """Add each line to its frame, with soft edges, which show positions finer than a pixel."""
    cover = np.empty((SIZE, SIZE), np.float32)
    for i in range(len(frames)):
        cover[:] = 0.0
        for j in range(lines.shape[1] - 1):
            x, y = (1 + lines[i, j, 0]) * SIZE / 2, (1 - lines[i, j, 1]) * SIZE / 2
            dx, dy = (
                (1 + lines[i, j + 1, 0]) * SIZE / 2 - x,
                (1 - lines[i, j + 1, 1]) * SIZE / 2 - y,
            )
            inverse = 1 / (dx * dx + dy * dy + 1e-12)
            for row in range(max(int(min(y, y + dy)) - 2, 0), min(int(max(y, y + dy)) + 3, SIZE)):
                for at in range(
                    max(int(min(x, x + dx)) - 2, 0), min(int(max(x, x + dx)) + 3, SIZE)
                ):
                    across, down = at + 0.5 - x, row + 0.5 - y
                    along = clip((across * dx + down * dy) * inverse, 0.0, 1.0)
                    distance = math.sqrt((across - along * dx) ** 2 + (down - along * dy) ** 2)
                    cover[row, at] = max(cover[row, at], min(WIDTH - distance, 1.0))
        for row in range(SIZE):
            for at in range(SIZE):
                frames[i, row, at] += np.uint8(shade * cover[row, at])
