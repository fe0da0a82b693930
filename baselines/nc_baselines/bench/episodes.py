"""Scoring an agent on held-out episodes of a tracking task."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from nc_agents.agent import Agent
from nc_agents.experience import as_env, serial
from nc_agents.interface import Interface
from nc_envs.plant import bounds
from nc_envs.registry import vector_like

SIGNALS = ("output", "reference", "input")
TRACE_LENGTH = 2_000


def evaluate(agent: Agent, env: Any, seeds: Sequence[int] = range(32)) -> list[dict[str, Any]]:
    """Play an episode for each seed, and give its `cost` a step and whether it `failed`.

    `env` is an id, an env or a plant. An env that you wrapped is played through its wrappers.
    """
    return score(agent, as_env(env), seeds)["rows"]


def score(agent: Agent, env: Any, seeds: Sequence[int]) -> dict[str, Any]:
    """The `rows` of `evaluate`, and the physical signals of the first episode as its `trace`."""
    agent.interface.require_match(Interface.of(env))
    twin = vector_like(env)
    if twin:
        parts = [_play(agent, twin(len(seeds), AutoresetMode.DISABLED), env, list(seeds))]
    else:
        parts = [_play(agent, serial([env]), env, [seed]) for seed in seeds]
    rows = [row for rows, _ in parts for row in rows]
    return {"rows": [{"episode": i, **row} for i, row in enumerate(rows)], "trace": parts[0][1]}


def _play(
    agent: Agent, envs: Any, env: Any, seeds: list[int]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    plant: Any = getattr(env.unwrapped, "plant", None)
    covered = plant and plant.covered
    agent.attach(envs if vector_like(envs) else env)
    obs, info = envs.reset(seed=seeds)
    agent.reset(len(seeds))
    total, lengths, outside = np.zeros((3, len(seeds)))
    running, failed, seconds = np.ones(len(seeds), bool), np.zeros(len(seeds), bool), 0.0
    trace = {name: [info[name][0].tolist()] for name in SIGNALS if name in info}
    while running.any():
        began = time.perf_counter()
        actions = agent.act(obs)
        seconds += time.perf_counter() - began
        obs, reward, terminated, truncated, info = envs.step(actions)
        info = info.get("final_info", info)
        total, lengths = total + running * reward, lengths + running
        if covered:
            low, high = bounds({n: covered.get(n, (-np.inf, np.inf)) for n in plant.outputs})
            outside += running & ((info["output"] < low) | (info["output"] > high)).any(axis=1)
        if running[0] and lengths[0] <= TRACE_LENGTH:
            for name, values in trace.items():
                values.append(info[name][0].tolist())
        failed |= running & terminated
        running &= ~(terminated | truncated)
    full = np.where(failed, plant.horizon, lengths) if plant else lengths
    rows = [
        {"cost": -total[i] / full[i], "failed": bool(failed[i]), "seconds": seconds / len(seeds)}
        | ({"outside_data": outside[i] / lengths[i]} if covered else {})
        for i in range(len(seeds))
    ]
    return rows, trace
