"""What a network is shown of an observation."""

import numpy as np
from gymnasium import spaces

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled
from nc_envs.tracking.layout import Layout

MAX_SIZE = 100_000
MAGNIFY = 10.0


class Features:
    """A Discrete observation is one-hot. An image keeps its bytes. Other Boxes are flattened.

    A tracking observation gains its differences: each previewed reference less the output, and the
    changes of outputs and inputs. They pass through asinh(10 x) / 2, which lets a network resolve a
    small error and still place a large one. Where no layout gives a scale, entries are standardised
    by the running moments of what `observe` has seen.
    """

    def __init__(self, interface: Interface) -> None:
        space, layout = interface.observation_space, interface.layout
        self.space, self.image = space, len(space.shape) == 3 and space.dtype == np.uint8
        self.discrete = isinstance(space, spaces.Discrete)
        self.differences = _differences(layout) if isinstance(layout, Layout) else None
        size = int(space.n if self.discrete else np.prod(space.shape))
        size += 0 if self.differences is None else self.differences.shape[1]
        self.channels_last = self.image and space.shape[2] < space.shape[0]
        image = tuple(np.roll(space.shape, self.channels_last).tolist())
        self.shape: tuple[int, ...] = image if self.image else (size,)
        if size > MAX_SIZE or (self.image and min(self.shape[1:]) < 13):
            raise UnsuitableError(
                f"An observation may have {MAX_SIZE:,} entries, and an image needs 13 by 13 "
                f"pixels: this one has shape {self.shape}."
            )
        self.standardised = not (self.image or self.discrete or layout)
        self.moments = np.zeros((3, size if self.standardised else 0))  # count, mean, Σ deviation²

    def __call__(self, obs: Array) -> Array:
        """The part that never changes, which is what gets stored."""
        if self.image:
            return np.ascontiguousarray(np.moveaxis(obs, -1, 1) if self.channels_last else obs)
        if self.discrete:
            return (obs[:, None] == self.space.start + np.arange(self.space.n)).astype(np.float32)
        flat = obs.reshape(len(obs), -1).astype(np.float32, copy=False)
        if self.differences is None:
            return flat
        extra = np.arcsinh(flat[:, : len(self.differences)] @ self.differences)
        return np.concatenate([flat, 0.5 * extra], axis=1)

    def observe(self, features: Array) -> None:
        if self.standardised:
            _accumulate(self.moments, features)

    def scaled(self, features: Array) -> Array:
        """The network's input."""
        if self.image:
            return features * np.float32(1 / 160)
        return _standardise(self.moments, features) if self.standardised else features


@compiled
def _accumulate(moments: Array, features: Array) -> None:
    """Welford's running moments."""
    count, mean, spread = moments[0], moments[1], moments[2]
    for i, j in np.ndindex(features.shape):
        deviation = features[i, j] - mean[j]
        count[j] += 1
        mean[j] += deviation / count[j]
        spread[j] += deviation * (features[i, j] - mean[j])


@compiled
def _standardise(moments: Array, features: Array) -> Array:
    count, mean, spread = moments[0], moments[1], moments[2]
    scale, result = np.sqrt((count + 1e-2) / (spread + 1e-2)), np.empty_like(features)
    for i, j in np.ndindex(features.shape):
        result[i, j] = clip((features[i, j] - mean[j]) * scale[j], -10.0, 10.0)
    return result


def _differences(layout: Layout) -> Array:
    """The matrix that takes an observation to its magnified differences."""
    picks = np.eye(layout.size, dtype=np.float32)
    reference, outputs, inputs = (layout.part(picks, p) for p in ("reference", "outputs", "inputs"))
    parts = (reference - outputs[:, :1], np.diff(outputs, axis=1), np.diff(inputs[:, :2], axis=1))
    return np.float32(MAGNIFY) * np.hstack([part.reshape(layout.size, -1) for part in parts])
