"""A small network that predicts one loop's output, and so tells its ∂y/∂u.

    Δy(k) = N(u(k − 1 − lag), y(k−1), Δy(k−1))

It is fitted to the plant's test beforehand, and goes on by the normalised delta rule in the loop.
"""

import math
from typing import Any

import numpy as np

from nc_agents.control.adaptation import length
from nc_agents.excitation import Run
from nc_agents.networks.descent import descend
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.observation import wrap

RATE = 0.1
STATE = {"sensitivity": 0.0, "rise": 0.0}
GAINS = {"lag": 0.0, "usual": 1.0}  # `usual` is the size of ∂y/∂u in the test


@inlined
def predicted(seen: Record, gains: Record, state: Record, forward: Any, backward: Any) -> float:
    """∂y/∂command beside its usual size. `state.y` and `state.rise` are still the last sample's."""
    net, lag = state.predictor, int(clip(gains.lag, 0, len(seen.inputs) - 1))
    z = (np.float64(seen.inputs[lag, gains.input]), 0.0 if gains.turn else state.y, state.rise)
    miss = wrap(seen.outputs[0, gains.output] - state.y, gains.turn) - forward(net, z)[0]
    slope = backward(net, (1.0,))[0] / gains.usual
    if state.started:
        descend(net.weights, net.change, net.gradient, -RATE * miss / (1 + length(net.gradient)))
    return slope * math.copysign(1.0, gains.inner_kp)


def examples(runs: list[Run], gain: Record, lags: int) -> tuple[Array, Array]:
    """Inputs and targets for one loop's predictor. It sets the loop's `lag` and `usual`."""
    rows = []
    for run in runs:
        y, u = run.y[:, gain["output"]], np.pad(run.u[:, gain["input"]], (lags - 1, 0), "edge")
        inputs = np.lib.stride_tricks.sliding_window_view(u, lags)[:, ::-1]
        rises = np.diff(y, prepend=y[0])
        rows.append(np.column_stack([inputs, y[:-1] * (not gain["turn"]), rises[:-1], rises[1:]]))
    table = np.vstack(rows)
    table = table[np.argsort(np.abs(table[:, -3:]).max(axis=1))[: -(-9 * len(table) // 10)]]
    table = table[:: len(table) // 2_000 + 1]
    slopes = np.linalg.lstsq(np.column_stack([table[:, :-1], table[:, 0] ** 0]), table[:, -1])[0]
    gain["lag"] = lag = int(np.argmax(np.abs(slopes[:lags]) >= 0.5 * np.abs(slopes[:lags]).max()))
    gain["usual"] = abs(slopes[lag]) + 1e-6
    return table[:, [lag, -3, -2]], table[:, -1]
