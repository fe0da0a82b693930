"""The observation's named slices: all that an agent is told of a plant, with the spaces."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import gymnasium as gym
import numpy as np

from nc_envs.arrays import Array

BOUND = 10.0  # of every observed value
INTEGRAL_RATE = 0.1
SIGNALS = ("output", "reference", "input")  # the keys of a step's info


@dataclass(frozen=True)
class Layout:
    """Values are scaled so that each declared range runs from -1 to 1.

    | Slice | Rows | Holds |
    |---|---|---|
    | `reference` | `preview + 1` | the reference now, then ahead |
    | `error` | 1 | the reference minus the measured output |
    | `outputs` | `past_outputs` | measured outputs, newest first |
    | `inputs` | `past_inputs` | the inputs given, newest first |
    | `integral` | 1 | a tenth of the summed error, kept within ±1 |
    | `sensors` | 1 | the plant's further sensors |

    A wrapped angle's references are given within half a turn of its newest value, and its past
    values without a jump, so differences within an observation need no wrapping.
    """

    output_names: tuple[str, ...] = field(compare=False)
    input_names: tuple[str, ...] = field(compare=False)
    sensor_names: tuple[str, ...] = field(compare=False)
    ranges: tuple[tuple[float, float], ...]  # physical: outputs, inputs, sensors
    preview: int
    past_outputs: int
    past_inputs: int
    rest: tuple[float, ...]  # the action before the start
    wrapped: tuple[bool, ...]  # for each output
    inner: tuple[int, ...]  # for each output, its inner loop's sensor, or -1

    @cached_property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each slice's rows and channels, in order."""
        outputs = len(self.output_names)
        return {
            "reference": (self.preview + 1, outputs),
            "error": (1, outputs),
            "outputs": (self.past_outputs, outputs),
            "inputs": (self.past_inputs, len(self.input_names)),
            "integral": (1, outputs),
            "sensors": (1, len(self.sensor_names)),
        }

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = [0, *accumulate(rows * channels for rows, channels in self.shapes.values())]
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(self.shapes)}

    @cached_property
    def dtype(self) -> np.dtype:
        """`obs.view(dtype)` gives records, which compiled code reads as `seen.outputs[0, j]`."""
        return np.dtype([(name, "f4", shape) for name, shape in self.shapes.items()])

    @property
    def turns(self) -> Array:
        """A full turn of each output in scaled units, or 0 where it does not wrap."""
        low, high = np.transpose(self.ranges[: len(self.wrapped)])
        return np.where(self.wrapped, 4 * np.pi / (high - low), 0.0)

    @property
    def size(self) -> int:
        return self.slices["sensors"].stop

    def part(self, obs: Array, name: str) -> Array:
        """A slice of one observation or a batch, as `(..., rows, channels)`."""
        return obs[..., self.slices[name]].reshape(*obs.shape[:-1], *self.shapes[name])

    def spaces(self) -> tuple[gym.spaces.Box, gym.spaces.Box]:
        """The observation space and the action space."""
        return (
            gym.spaces.Box(-BOUND, BOUND, (self.size,), np.float32),
            gym.spaces.Box(-1.0, 1.0, (len(self.input_names),), np.float32),
        )


@dataclass(frozen=True)
class Frames:
    """The layout of `pixels=True`: grey frames, oldest first."""

    count: int = 4
    size: int = 36

    def space(self) -> gym.spaces.Box:
        return gym.spaces.Box(0, 255, (self.count, self.size, self.size), np.uint8)
