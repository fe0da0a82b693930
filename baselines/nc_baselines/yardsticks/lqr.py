"""LQR with integral action and preview, from the true model linearised at its start.

The design is in increments. Its state is z = (Δx, r − y, the Δu still on their way, the coming Δr)
and its input is Δu, so the loop integrates the error and cannot wind up. It minimises
Σ |r − y|² + damping · |Δy|² + effort · |Δu|², in scaled units.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.linalg import solve_discrete_are

from nc_agents.agent import UnsuitableError
from nc_agents.experience import Experience
from nc_agents.settings import within
from nc_baselines.bench.episodes import evaluate
from nc_baselines.yardsticks.oracle import Oracle
from nc_envs.arrays import Array
from nc_envs.plant import bounds
from nc_envs.tracking.env import TrackingEnv

EFFORTS, DAMPINGS = 10.0 ** np.arange(-3, 4.1, 0.5), (0.0, 3.0, 30.0)
MAX_ORDER = 600
DISCOUNT = 0.999  # lets the design ignore modes that no input reaches, such as a clock


class LQR(Oracle):
    """LQR with integral action, from the linearised true model, on the true state."""

    @dataclass(frozen=True)
    class Settings:
        """`learn` chooses a weight that is None by simulating the model, which takes no steps."""

        effort: float | None = within(None, 1e-9, 1e9)
        damping: float | None = within(None, 0, 1e9)

    gain: Any = None

    def attach(self, env: Any) -> None:
        super().attach(env)
        states, inputs, _ = self.env.plant.sizes
        window = (self.layout.preview + 1) * len(self.layout.output_names)
        if (order := states + window + self.layout.past_inputs * inputs) > MAX_ORDER:
            raise UnsuitableError(f"With its dead time the design has order {order} > {MAX_ORDER}.")

    def _learn(self, experience: Experience) -> None:
        if self.env is None:
            raise ValueError("lqr needs the model: call agent.attach(env) first.")
        env, effort, damping = self.env, self.settings.effort, self.settings.damping
        a, b, self.c = self._linearised()
        choices = itertools.product(
            EFFORTS if effort is None else [effort], DAMPINGS if damping is None else [damping]
        )
        gains = [self._design(a, b, *choice) for choice in choices]
        model, seeds, costs = TrackingEnv(**env.options), experience.seeds(16).tolist(), []
        for self.gain in gains:
            costs.append(sum(row["cost"] for row in evaluate(self, model, seeds)))
        self.gain = gains[int(np.argmin(costs))]
        self.attach(env)

    def _linearised(self) -> tuple[Array, Array, Array]:
        """A, B (now, then before) and C. Inputs take wide differences, to see past a zero gain."""
        plant, outputs = self.env.plant, len(self.layout.output_names)
        states, inputs, measured = plant.sizes
        (u_low, u_high), (y_low, y_high) = bounds(plant.inputs), bounds(plant.outputs)
        u_half = np.tile((u_high - u_low) / 2, 2)

        def step(point: Array) -> Array:
            x, now, before = np.split(point.copy(), [states, states + inputs])
            self.model(x, before, now, self.numbers, y := np.empty(measured))
            return np.append(x, 2 * y[:outputs] / (y_high - y_low))

        point = np.concatenate([plant.x0, plant.rest, plant.rest])
        nudges = np.append(1e-5 * (np.abs(plant.x0) + 1e-2), 0.5 * u_half)
        lowest = np.concatenate([np.full(states, -np.inf), u_low, u_low])
        highest = np.concatenate([np.full(states, np.inf), u_high, u_high])
        columns = []
        for nudge in np.diag(nudges):
            ends = [np.clip(point + sign * nudge, lowest, highest) for sign in (-1, 1)]
            ends = [end if np.isfinite(step(end)).all() else point for end in ends]
            columns.append((step(ends[1]) - step(ends[0])) / ((ends[1] - ends[0]).sum() or 1.0))
        whole = np.transpose(columns) * np.append(np.ones(states), u_half)
        c = np.linalg.lstsq(whole[:states].T, whole[states:].T, rcond=1e-7)[0].T
        return whole[:states, :states], whole[:states, states:], c

    def _design(self, a: Array, b: Array, effort: float, damping: float) -> Array:
        (outputs, states), inputs, lag = self.c.shape, b.shape[1] // 2, self.env.plant.dynamics.lag
        sizes = np.cumsum([states, outputs, (lag + 1) * inputs, self.layout.preview * outputs])
        x, error, queue, coming, move = np.split(np.eye(sizes[-1] + inputs), sizes)
        moves = np.vstack([move, queue])  # each block picks its part out of (z, Δu)
        next_x = a @ x + b @ moves[lag * inputs :]
        coming = np.pad(coming, ((0, outputs), (0, 0)))
        next_error = error + coming[:outputs] - self.c @ next_x
        whole = DISCOUNT * np.vstack([next_x, next_error, moves[:-inputs], coming[outputs:]])
        big_a, big_b = whole[:, :-inputs], whole[:, -inputs:]
        watched = np.vstack([error, np.sqrt(damping) * self.c @ x])[:, :-inputs]
        r = effort * np.eye(inputs)
        p = solve_discrete_are(big_a, big_b, watched.T @ watched, r)
        return np.linalg.solve(r + big_b.T @ p @ big_b, big_b.T @ p @ big_a)

    def _reset(self, n: int) -> None:
        if self.gain is None:
            raise RuntimeError("lqr must learn first.")
        self._last: Any = None

    def _act(self, obs: Array) -> Array:
        rows, task, layout = self.rows(obs), self.env.batch.record[0], self.layout
        outputs, lag = len(self.c), self.env.plant.dynamics.lag
        x, y = rows["x"].copy(), rows["y"].copy()
        last_x, last_y = self._last or (x, y)
        self._last, scale = (x, y), task["y_scale"][:outputs]
        # The true change of the outputs replaces the linear one, which fails far from the start.
        change = self.env.plant.error(y, last_y) * scale - (x - last_x) @ self.c.T
        dx = x - last_x + change @ np.linalg.pinv(self.c).T
        reference = task["y_mid"][:outputs] + rows["reference"] / scale
        errors = self.env.plant.error(reference, y[:, None]) * scale
        past = layout.part(obs, "inputs")[:, : lag + 2]
        parts = [dx, errors[:, 0], -np.diff(past, axis=1), np.diff(errors, axis=1)]
        z = np.hstack([part.reshape(len(obs), -1) for part in parts])
        return np.clip(past[:, 0] - np.nan_to_num(z) @ self.gain.T, -1, 1).astype(np.float32)

    def _arrays(self) -> dict[str, Array]:
        return {} if self.gain is None else {"gain": self.gain, "c": self.c}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        if arrays:
            self.gain, self.c = arrays["gain"], arrays["c"]
