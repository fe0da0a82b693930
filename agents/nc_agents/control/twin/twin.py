"""A fitted model with the variants of the plant that it met, and an env made of them."""

import math
from dataclasses import dataclass

import numpy as np

from nc_agents.control.twin.model import INPUTS_KEPT, Shape, advance
from nc_agents.experience import Experience
from nc_envs.arrays import Array, Record
from nc_envs.sources.difference import from_difference
from nc_envs.tracking.env import TrackingEnv
from nc_envs.tracking.layout import Layout

VARIANTS = 32


def step(x: Array, u: Array, p: Record) -> Array:
    """As a plant's difference equation. The state's last entry says which variant it is."""
    advance(p, p.variants[int(x[-1])], x, u, p.work)
    return x


def _measure(x: Array, p: Record) -> Array:
    for j in range(len(p.units)):
        x[j] *= p.units[j]
    return x[: len(p.units)]


def parameters(model: Array, variants: Array) -> dict[str, Array]:
    """What `step` needs, for these folded weights."""
    params = {name: model[name][0] for name in ("turns", "rest", "hidden", "readout", "centre")}
    return params | {"variants": variants, "work": np.zeros(sum(params["hidden"].shape))}


@dataclass(frozen=True, eq=False)
class Twin:
    model: Array
    layout: Layout
    contexts: Array  # (VARIANTS, signals, contexts)
    states: Array  # that the runs visited
    starts: Array  # the lowest and highest signals at which they began

    def experience(self, steps: int, horizon: int | None, rng: np.random.Generator) -> Experience:
        """Steps on the twin, which cost the plant nothing.

        An episode fails where a signal goes far beyond all that the runs saw of it.
        """
        model, layout, horizon = self.model[0], self.layout, horizon or 200
        shape, outputs = Shape.of(layout), len(layout.output_names)
        units = np.where(model["turns"] > 0, math.tau / np.maximum(model["turns"], 1e-9), 1.0)
        ranges = [(f"y{j}", (-unit, unit)) for j, unit in enumerate(units)]
        room = np.ptp(model["seen"], axis=0) * np.where(np.arange(len(units)) < outputs, 2, 0.1)
        safe = np.column_stack([model["seen"][0] - room - 0.1, model["seen"][1] + room + 0.1])
        still, rest = np.zeros(shape.changes * shape.signals), np.tile(layout.rest, INPUTS_KEPT)
        start = [
            np.hstack([y, still, 1.0, rest, variant])
            for y, variant in zip(self.starts, (0, VARIANTS - 1e-6), strict=True)
        ]
        shares = np.pad(self.contexts, ((0, 0), (0, 0), (1, 0)), constant_values=1.0)
        variants = np.einsum("vjk,jki->vji", shares, model["readout"])
        plant = from_difference(
            step,
            measure=_measure,
            delay=shape.lag,
            x0=start[0],
            start=start,
            u0=np.clip(layout.rest, -1, 1),
            params=parameters(self.model, variants) | {"units": units},
            inputs={f"u{j}": (-1, 1) for j in range(shape.inputs)},
            outputs=dict(ranges[:outputs]),
            sensors=dict(ranges[outputs:]),
            wrap=[f"y{j}" for j in np.flatnonzero(model["turns"])],
            safety={f"y{j}": safe[j] for j in np.flatnonzero(model["turns"] == 0)},
            horizon=horizon,
            hold=(max(horizon // 10, 1), max(3 * horizon // 10, 1)),
        )
        env = TrackingEnv(
            plant,
            noise=model["noise"].min() / 3,
            effort=model["effort"][0],
            preview=layout.preview,
            history=layout.past_outputs,
        )
        return Experience(env, steps, rng)
