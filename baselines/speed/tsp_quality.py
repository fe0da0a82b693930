"""Gaps to the proven optimum, and processor time an instance, of the tour solvers.

    python baselines/speed/tsp_quality.py --agents hopfield,boltzmann --cities 10,30,50 --count 100
    python baselines/speed/tsp_quality.py --agents kohonen,two-opt --tsplib FOLDER

FOLDER holds TSPLIB files and an optima.csv with the columns name, n, edge_weight_type and optimum.
Its EUC_2D instances of 50 to 1,002 cities are used, or those given by --names.
"""

import argparse
import csv
from pathlib import Path
from time import process_time

import numpy as np

import nc_agents
from nc_baselines.bench.run import TEST_SEEDS
from nc_baselines.bench.study import parse_agent, split
from nc_baselines.bench.tours import instance_of
from nc_envs.tsp import Instance, read
from nc_envs.tsp.env import TSPEnv

Cases = list[tuple[Instance, float]]  # each with its optimum


def uniform(cities: int, count: int) -> Cases:
    exact = nc_agents.make("exact", TSPEnv(cities))
    instances = [instance_of({"cities": cities}, TEST_SEEDS + k) for k in range(count)]
    return [(instance, instance.length(exact.solve(instance))) for instance in instances]


def tsplib(folder: Path, names: list[str]) -> Cases:
    rows = {row["name"]: row for row in csv.DictReader((folder / "optima.csv").open())}
    rows.pop("linhp318", None)  # it has a fixed edge
    names = names or [
        name
        for name, row in rows.items()
        if row["edge_weight_type"] == "EUC_2D" and 50 <= int(row["n"]) <= 1_002
    ]
    return [(read(folder / f"{name}.tsp"), float(rows[name]["optimum"])) for name in names]


def measure(text: str, cases: Cases, steps: int) -> str:
    (name, settings), first = parse_agent(text), cases[0][0]
    env = TSPEnv(first.cities)
    agent = nc_agents.make(name, env, **settings).learn(env, steps)
    agent.solve(instance_of({"cities": min(first.cities, 50)}, 0))  # compiling is not timed
    gaps, seconds = [], []
    for instance, optimum in cases:
        began = process_time()
        tour = agent.solve(instance)
        seconds.append(process_time() - began)
        if instance.is_tour(tour):
            gaps.append(instance.length(tour) / optimum - 1.0)
    quality = f"mean gap {np.mean(gaps):6.2%}, worst {max(gaps):6.2%}" if gaps else "no tour"
    times = f"mean {np.mean(seconds):.3f} s, longest {max(seconds):.3f} s"
    return f"{text:32} valid {len(gaps)}/{len(cases)}; {quality}; {times}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=split, required=True)
    parser.add_argument("--cities", type=split, default=[])
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--tsplib", type=Path)
    parser.add_argument("--names", type=split, default=[])
    parser.add_argument("--steps", type=int, default=0, help="the budget of agents that learn")
    args = parser.parse_args()
    sets = {f"{n} uniform cities": uniform(int(n), args.count) for n in args.cities}
    if args.tsplib:
        sets["TSPLIB"] = tsplib(args.tsplib, args.names)
    for title, cases in sets.items():
        print(title)
        for text in args.agents:
            print(" ", measure(text, cases, args.steps), flush=True)


if __name__ == "__main__":
    main()
