"""A rough linear model from a short test, on which a controller can be tuned for free."""

import numpy as np

from nc_agents.excitation import Run
from nc_envs.arrays import Array, Record
from nc_envs.plant import Plant
from nc_envs.sources.difference import from_difference
from nc_envs.tracking.layout import Layout
from nc_envs.tracking.task import DELAY_MARGIN

PAST_OUTPUTS, PAST_INPUTS = 3, 5


def _arx(x: Array, u: Array, p: Record) -> Array:
    """The state is the past measurements, then the past inputs, each newest first."""
    measured, inputs = len(p.bias), len(u)
    first_input = PAST_OUTPUTS * measured
    for i in range(len(x) - 1, first_input - 1, -1):
        x[i] = x[i - inputs] if i >= first_input + inputs else p.gain * u[i - first_input]
    for j in range(measured):
        p.scratch[j] = p.bias[j]
        for i in range(len(x)):
            p.scratch[j] += p.weights[j, i] * x[i]
    for i in range(first_input - 1, -1, -1):
        x[i] = x[i - measured] if i >= measured else p.scratch[i]
    return x


def fit_surrogate(runs: list[Run], layout: Layout, horizon: int) -> Plant:
    """An ARX plant in scaled units, by least squares. Its input is the offset from rest."""
    rest = np.array(layout.rest)
    lag = layout.past_inputs - DELAY_MARGIN - 1 if layout.past_inputs > layout.past_outputs else 0
    rows, targets = [], []
    for run in runs:  # before a run, the plant is taken to have stood still
        y = np.pad(run.y, ((PAST_OUTPUTS - 1, 0), (0, 0)), mode="edge")
        u = np.pad(run.u - rest, ((lag + PAST_INPUTS - 1, 0), (0, 0)))
        count = len(run.u)
        past = [y[i : i + count] for i in reversed(range(PAST_OUTPUTS))]
        past += [u[i : i + count] for i in reversed(range(PAST_INPUTS))]
        settled = min(PAST_OUTPUTS - 1, count // 3)
        rows.append(np.hstack([*past, np.ones((count, 1))])[settled:])
        targets.append(np.diff(run.y, axis=0)[settled:])
    regressors, changes = np.vstack(rows), np.vstack(targets)
    ridge = 1e-4 * np.eye(regressors.shape[1])
    solution = np.linalg.solve(regressors.T @ regressors + ridge, regressors.T @ changes).T
    weights, bias = solution[:, :-1], solution[:, -1]
    weights += np.eye(*weights.shape)
    x0 = np.zeros(weights.shape[1])
    x0[: PAST_OUTPUTS * len(bias)] = np.tile(np.mean([run.y[0] for run in runs], 0), PAST_OUTPUTS)
    return from_difference(
        _arx,
        delay=lag,
        x0=x0,
        start=(x0, x0),
        params={"gain": 1.0, "weights": weights, "bias": bias, "scratch": np.zeros_like(bias)},
        inputs={f"u{j}": (-1 - at, 1 - at) for j, at in enumerate(np.clip(rest, -1, 1))},
        outputs={f"y{j}": (-1, 1) for j in range(len(layout.output_names))},
        sensors={f"s{j}": (-1, 1) for j in range(len(layout.sensor_names))},
        horizon=horizon,
    )


def step_responses(surrogate: Plant, length: int) -> Array:
    """`(length, outputs and sensors, inputs)`: what a unit step changes, after dead time."""
    weights, (states, inputs, measured) = surrogate.params["weights"], surrogate.sizes
    x, responses = np.zeros((states, inputs)), []
    first_input = PAST_OUTPUTS * measured
    for _ in range(length):
        x[first_input:] = np.vstack([np.eye(inputs), x[first_input:-inputs]])
        x[:first_input] = np.vstack([weights @ x, x[: first_input - measured]])
        responses.append(np.clip(x[:measured], -1e6, 1e6))
    return np.array(responses)
