"""Playing episodes of a tracking task with an agent that has learned."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from nc_agents.agent import Agent
from nc_agents.experience import as_env, serial
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.registry import vector_like

Watcher = Callable[[int, dict[str, Any]], None]  # is given each step's number and info, from reset


class Played(NamedTuple):
    cost: Array  # a step, for each episode
    failed: Array
    lengths: Array
    action_seconds: float  # processor time in `act`, shared out over the rows that it served


def evaluate(agent: Agent, env: Any, seeds: Sequence[int] = range(32)) -> list[dict[str, Any]]:
    """Play an episode for each seed, and give its `cost` a step and whether it `failed`.

    `env` is an id, an env or a plant. An env that you wrapped is played through its wrappers.
    """
    env = as_env(env)
    agent.interface.require_match(Interface.of(env))
    if vector_like(env):
        parts = [play(agent, side_by_side(env, len(seeds)), seeds)]
    else:
        parts = [play(agent, serial([env]), [seed], env) for seed in seeds]
    rows = [
        {"cost": cost, "failed": bool(failed), "seconds": length * part.action_seconds}
        for part in parts
        for cost, failed, length in zip(part.cost, part.failed, part.lengths, strict=True)
    ]
    return [{"episode": i, **row} for i, row in enumerate(rows)]


def side_by_side(env: Any, count: int) -> Any:
    """A vector env like this unwrapped env of ours, whose rows stay where their episodes end."""
    twin: Any = vector_like(env)
    return twin(count, AutoresetMode.DISABLED)


def play(
    agent: Agent, envs: Any, seeds: Sequence[int], env: Any = None, watch: Watcher | None = None
) -> Played:
    """One episode in each row of `envs`. `env` is the single env behind them, if there is one."""
    env = envs if env is None else env
    agent.attach(env)
    obs, info = envs.reset(seed=list(seeds))
    agent.reset(len(seeds))
    total, lengths = np.zeros(len(seeds)), np.zeros(len(seeds), int)
    running, failed = np.ones(len(seeds), bool), np.zeros(len(seeds), bool)
    times: list[float] = []
    while True:
        if watch:
            watch(len(times), info)
        if not running.any():
            break
        began = time.process_time()
        actions = agent.act(obs)
        times.append(time.process_time() - began)
        obs, reward, terminated, truncated, info = envs.step(actions)
        total += running * reward
        lengths += running
        failed |= running & terminated
        running &= ~(terminated | truncated)
    plant: Any = getattr(env.unwrapped, "plant", None)
    full = np.where(failed, plant.horizon, lengths) if plant else lengths
    warm = times[1:] or times  # the first call may compile
    return Played(-total / full, failed, lengths, sum(warm) / len(warm) / len(seeds))
