"""Scoring an agent on held-out tours."""

from collections.abc import Iterable, Mapping
from time import perf_counter
from typing import Any

import numpy as np

from nc_agents.agent import Agent
from nc_envs.arrays import Array
from nc_envs.tsp.env import TSPEnv
from nc_envs.tsp.instance import Instance

REHEARSAL = 8  # cities


def instance_of(options: Mapping[str, Any], seed: int) -> Instance:
    """The problem that the env with these options poses after `reset(seed=seed)`."""
    env = TSPEnv(**options)
    env.reset(seed=seed)
    return env.instances[0]


def score(
    agent: Agent, instance: Instance | None, options: Mapping[str, Any], seeds: Iterable[int]
) -> list[dict[str, Any]]:
    """A row for each seed's episode, on `instance` or else on the env with these options.

    The cost is the tour's length, or the env's penalty for a revisit if the tour is invalid.
    """
    env = TSPEnv(**options) if instance is None else TSPEnv(instance=instance)
    agent.attach(env)
    solve = getattr(agent, "solve", None)
    if solve:  # compiling and loading are not part of a tour's time
        solve(Instance(np.random.default_rng(0).random((REHEARSAL, 2))))
    rows = []
    for episode, seed in enumerate(seeds):
        obs, _ = env.reset(seed=int(seed))
        (posed,), began = env.instances, perf_counter()
        tour = np.asarray(solve(posed) if solve else _play(agent, env, obs))
        seconds, valid = perf_counter() - began, posed.is_tour(tour)
        rows.append(
            {
                "episode": episode,
                "cost": posed.length(tour) if valid else env.batch.penalty,
                "failed": not valid,
                "seconds": seconds,
                "tour": tour.tolist(),
                "proven": valid and getattr(agent, "proves", False),
            }
        )
    return rows


def _play(agent: Agent, env: TSPEnv, obs: Array) -> list[int]:
    agent.reset()
    tour: list[int] = []
    over = False
    while not over:
        tour.append(int(agent.act(obs)))
        obs, _, over, _, _ = env.step(tour[-1])
    return tour
