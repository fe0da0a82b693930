"""All that the benchmark learns of an agent in one scenario, from playing each episode once."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nc_agents.agent import Agent
from nc_baselines.bench.episodes import play, side_by_side
from nc_baselines.bench.metrics import Signals, measure
from nc_envs.arrays import Array
from nc_envs.plant import bounds

TRACE_LENGTH, TRACE_WIDTH = 2_000, 12  # steps, and values of each of the agent's signals


class Scored(NamedTuple):
    columns: dict[str, Array]  # a value for each episode
    trace: dict[str, Any]  # the first episode
    seconds: float  # spent playing


def score(agent: Agent, env: Any, seeds: Sequence[int], validation: Sequence[int] = ()) -> Scored:
    """Costs, metrics and the first episode's signals, on an unwrapped tracking env.

    An adaptive agent's frozen self meets the same episodes. Of `validation`, only the mean is kept.
    """
    envs, began = side_by_side(env, len(seeds)), time.perf_counter()
    recorder = _Recorder(envs, agent)
    played = play(agent, envs, seeds, watch=recorder)
    columns = {"cost": played.cost, "failed": played.failed}
    columns["action_seconds"] = np.full(len(seeds), played.action_seconds)
    columns["seconds"] = played.action_seconds * played.lengths
    trace = recorder.trace(played.lengths[0])
    if agent.adaptive:
        twin = _Recorder(others := side_by_side(env, len(seeds)), frozen := agent.frozen())
        still = play(frozen, others, seeds, watch=twin)
        columns |= {"frozen_cost": still.cost, "frozen_failed": still.failed}
        trace["frozen_output"] = twin.trace(still.lengths[0])["output"]
    if validation:
        costs = play(agent, side_by_side(env, len(validation)), validation).cost
        columns["validation_cost"] = np.full(len(seeds), costs.mean())
    seconds = time.perf_counter() - began
    return Scored(columns | recorder.metrics(played.lengths, played.failed), trace, seconds)


class _Recorder:
    """Keeps every row's physical signals, and the agent's own signals in the first row."""

    def __init__(self, envs: Any, agent: Agent) -> None:
        self.envs, self.agent, self.plant = envs, agent, envs.plant
        kinds = (self.plant.outputs, self.plant.outputs, self.plant.inputs)
        shape = (envs.horizon + 1, envs.num_envs)
        self.signals = Signals(*(np.zeros((*shape, len(names))) for names in kinds))
        self.inner: dict[str, list[Array]] = {}

    def __call__(self, step: int, info: dict[str, Any]) -> None:
        for name, values in zip(Signals._fields, self.signals, strict=True):
            values[step] = info[name]
        if step == 0:
            self.change = _first_change(self.envs.batch.rows, self.envs.horizon)
        elif step <= TRACE_LENGTH:
            for name, values in self.agent.signals().items():
                self.inner.setdefault(name, []).append(np.ravel(values[0])[:TRACE_WIDTH].copy())

    def trace(self, length: int) -> dict[str, Any]:
        length = min(length, TRACE_LENGTH)
        trace = {name: all[: length + 1, 0] for name, all in self.signals._asdict().items()}
        inner = {name: np.array(values[:length], float) for name, values in self.inner.items()}
        return trace | {"signals": inner, "change": int(self.change[0])}

    def metrics(self, lengths: Array, failed: Array) -> dict[str, Array]:
        """A failed episode has no response to measure."""
        plant = self.plant
        found = measure(plant, self.signals, int(self.envs.task.preview), self.change)
        columns = {name: np.where(failed, np.nan, values) for name, values in found.items()}
        last = self.envs.batch.rows["measured"]
        columns["violated"] = _outside(last, plant.safety, [*plant.outputs, *plant.sensors])
        if plant.covered:
            outside = _outside(self.signals.output[1:], plant.covered, list(plant.outputs))
            played = np.arange(len(outside))[:, None] < lengths
            columns["outside_data"] = (outside & played).sum(axis=0) / lengths
        return columns


def _outside(values: Array, ranges: Mapping[str, Any], names: list[str]) -> Any:
    low, high = bounds({name: ranges.get(name, (-np.inf, np.inf)) for name in names})
    return ((values < low) | (values > high)).any(axis=-1)


def _first_change(rows: Array, horizon: int) -> Array:
    """For each episode just begun, the step by which its first load, fault or drift is there."""
    drifts = rows["param_drift"].any(axis=1) | rows["gain_drift"].any(axis=1)
    happens = [rows["disturbance"] > 0, rows["fault"] > 0, drifts]
    times = [rows["load_at"], rows["fault_at"], rows["drift_at"] + horizon // 10]
    first = np.where(happens, times, horizon).min(axis=0).astype(np.int64)
    return np.where(first < horizon, first, -1)
