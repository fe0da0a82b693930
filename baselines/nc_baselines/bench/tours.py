"""Scoring agents on tours."""

from collections.abc import Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.registry import make, settings_of
from nc_baselines.bench.scoring import Scored
from nc_baselines.bench.study import parse_agent
from nc_envs.arrays import Array
from nc_envs.tsp.env import TSPEnv
from nc_envs.tsp.instance import Instance

REHEARSAL = 16  # cities
PROVABLE, PATIENCE = 150, 20.0  # the most cities and seconds for a proof that nobody asked for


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


def tabulate(agent: Agent, env: Any, seeds: Sequence[int], validation: Sequence[int]) -> Scored:
    """The rows of `score` as the benchmark keeps them. Tours need no validation."""
    options, began = env.unwrapped.options, perf_counter()
    rows = score(agent, options.get("instance"), options, seeds)
    names = ("cost", "failed", "seconds", "proven")
    columns = {name: np.array([row[name] for row in rows]) for name in names}
    return Scored(columns, {"tour": rows[0]["tour"]}, perf_counter() - began)


def compare(
    instance: Instance, agents: Sequence[str], seed: int = 0, steps: int = 0, prove: bool = True
) -> list[dict[str, Any]]:
    """A row for each agent ("name:setting=value") on one instance, with its gap and to what.

    An agent that cannot take the instance gives its reason under "refused". Not all may.
    """
    for name, settings in map(parse_agent, agents):
        settings_of(name, settings)  # a misspelling is refused before any work
    rows = [_entry(instance, text, seed, steps) for text in agents]
    if all(row["refused"] for row in rows):
        raise UnsuitableError(" ".join(row["refused"] for row in rows) or "No agent was named.")
    known = [row for row in rows if row["valid"]]
    if prove and instance.cities <= PROVABLE and not any(row["proven"] for row in rows):
        known.append(_entry(instance, f"exact:seconds={PATIENCE}", seed, 0))
    best = min((row["length"] for row in known if row["valid"]), default=None)
    gap_to = "proven optimum" if any(row["proven"] for row in known) else "best tour found"
    for row in rows:
        gap = row["length"] / best - 1.0 if row["valid"] and best else None
        row |= {"gap": 0.0 if row["valid"] and row["length"] == best else gap, "gap_to": gap_to}
    return rows


def _entry(instance: Instance, text: str, seed: int, steps: int) -> dict[str, Any]:
    row: dict[str, Any] = {"agent": text, "tour": [], "length": None, "valid": False}
    row |= {"seconds": 0.0, "proven": False, "pretrained": False, "refused": None}
    (name, settings), env = parse_agent(text), TSPEnv(instance=instance)
    try:
        agent, began = make(name, env, seed, **settings), perf_counter()
        agent.learn(env, steps)
        learning = perf_counter() - began if agent.steps_used else 0.0
        (played,) = score(agent, instance, {}, [seed])
    except UnsuitableError as error:
        return row | {"refused": str(error)}
    return row | {
        "tour": played["tour"],
        "length": None if played["failed"] else played["cost"],
        "valid": not played["failed"],
        "seconds": learning + played["seconds"],
        "proven": played["proven"],
        "pretrained": getattr(agent, "pretrained", False),
    }


def _play(agent: Agent, env: TSPEnv, obs: Array) -> list[int]:
    agent.reset()
    tour: list[int] = []
    over = False
    while not over:
        tour.append(int(agent.act(obs)))
        obs, _, over, _, _ = env.step(tour[-1])
    return tour
