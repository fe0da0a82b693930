"""The reference for how well a plant can be controlled."""

import math
from dataclasses import dataclass

import numpy as np

from nc_agents.control.mpc import Horizon, grow, optimise
from nc_agents.settings import within
from nc_baselines.yardsticks.oracle import Oracle
from nc_envs.arrays import Array, Record

MARGIN, LIMIT_WEIGHT = 0.1, 5.0  # of a safety limit, in terms of the signal's range
LOST = 0.25  # a cost a step that no control at all would match


class OracleMPC(Oracle):
    """Model predictive control of the task's own cost, with the true model and state.

    It knows the present parameters, loads and dead time, but not how they will change. It sees the
    same preview as every agent, and takes the reference to stay where the preview ends.
    """

    @dataclass(frozen=True)
    class Settings:
        horizon: int = within(30, 1, 500)
        iterations: int = within(4, 1, 1000)

    def _reset(self, n: int) -> None:
        self._plans = np.tile(self.layout.rest, (n, self.settings.horizon, 1))

    def _act(self, obs: Array) -> Array:
        rows, terms = self.rows(obs), self._terms()
        for row, plan in zip(rows, self._plans, strict=True):
            plan[:-1] = plan[1:]
            if not row["failed"]:
                self._improve(self._horizon(row, *terms), plan, len(row["y"]))
        return self._plans[:, 0].astype(np.float32)

    def _improve(self, horizon: Horizon, plan: Array, outputs: int) -> None:
        iterations, ends = self.settings.iterations, horizon.targets[0, outputs:]
        bands = horizon.weights[outputs::2] @ (ends[1::2] - ends[::2])  # what no plan can save
        cost = optimise(self.model, horizon, plan, iterations)
        if cost / len(plan) - bands > LOST:
            fresh = np.tile(horizon.queue[-1], (len(plan), 1))
            if grow(self.model, horizon, fresh, iterations) < cost:
                plan[:] = fresh

    def _terms(self) -> tuple[Array, ...]:
        """Signals, weights, turns and targets: each output, then both ends of each safe band."""
        plant = self.env.plant
        terms = [
            (j, 1 / (high - low) / len(plant.outputs), math.tau * (name in plant.wrap), 0.0)
            for j, (name, (low, high)) in enumerate(plant.outputs.items())
        ]
        for j, (name, (low, high)) in enumerate({**plant.outputs, **plant.sensors}.items()):
            if name in plant.safety:
                span = high - low
                ends = np.clip(plant.safety[name], low - 10 * span, high + 10 * span)
                inside = np.where([ends[0] < low, ends[1] > high], [MARGIN, -MARGIN], 0.0) * span
                ends = np.clip(
                    ends + inside, [-np.inf, min(high, ends[1])], [max(low, ends[0]), np.inf]
                )
                terms += [(j, LIMIT_WEIGHT / span, 0.0, end) for end in ends]
        return tuple(map(np.array, zip(*terms, strict=True)))

    def _horizon(
        self, row: Record, signals: Array, weights: Array, turns: Array, ends: Array
    ) -> Horizon:
        task, lag, outputs = self.env.batch.record[0], row["lag"], len(row["y"])
        ahead = np.minimum(lag + 1 + np.arange(self.settings.horizon), self.layout.preview)
        targets = np.tile(ends, (len(ahead), 1))
        targets[:, :outputs] = row["reference"][ahead] * task["y_half"][:outputs]
        targets[:, :outputs] += task["y_mid"][:outputs]
        numbers = self.numbers.copy()
        numbers[: len(row["params"])] = row["params"]
        return Horizon(
            x=row["x"].copy(),
            numbers=numbers,
            offset=task["u_rest"] + row["gain"] * (task["u_mid"] - task["u_rest"]) + row["load"],
            slope=row["gain"] * task["u_half"],
            queue=np.array(row["inputs"][lag::-1], float, order="C"),
            measured=len(row["measured"]),
            fractional=self.env.plant.dynamics.fraction > 0,
            signals=signals,
            weights=weights,
            turns=turns,
            targets=targets,
            effort=max(float(task["effort"]), 1e-6) / 2 / len(row["gain"]),
        )
