"""How soon a learner reaches the cost at which sb3-sac ends. See docs/speed.md."""

import argparse
import statistics
import time

import timing  # noqa: F401 (one core)

import nc_agents
from nc_baselines import evaluate
from nc_baselines.bench.run import TEST_SEEDS

BUDGETS = (5_000, 10_000, 20_000, 40_000, 80_000, 160_000)


def first_to_reach(plant: str, name: str, goal: float, seed: int) -> tuple[float, int]:
    """The seconds and steps of the smallest budget whose agent costs no more than `goal`."""
    for steps in BUDGETS:
        agent, began = nc_agents.make(name, plant, seed), time.perf_counter()
        agent.learn(plant, steps)
        seconds = time.perf_counter() - began
        rows = evaluate(agent, plant, range(TEST_SEEDS, TEST_SEEDS + 32))
        if statistics.mean(row["cost"] for row in rows) <= goal:
            return seconds, steps
    return float("inf"), BUDGETS[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plant")
    parser.add_argument("agent")
    parser.add_argument("cost", type=float, help="sb3-sac's cost after 100,000 steps")
    given = parser.parse_args()
    nc_agents.make(given.agent, given.plant).learn(given.plant, 500)  # compile
    runs = [first_to_reach(given.plant, given.agent, given.cost, seed) for seed in range(5)]
    seconds, steps = map(statistics.median, zip(*runs, strict=True))
    reference = nc_agents.make("sb3-sac", given.plant).learn(given.plant, 150)
    began = time.perf_counter()
    reference.learn(given.plant, 500)
    whole = (time.perf_counter() - began) / 500 * 100_000
    print(f"{given.agent}: {seconds:.1f} s, {steps:,} steps. sb3-sac: {whole:.0f} s.")
    print(f"That is {whole / seconds:.0f}× sooner.")


if __name__ == "__main__":
    main()
