"""Steps a second of the TSP vector env, beside Jumanji's and rl4co's, on one core.

    python baselines/speed/tsp_step.py --jumanji PYTHON --rl4co PYTHON

Each PYTHON is the interpreter of an environment that has that peer (Jumanji needs dm-tree too).
All play the same valid random tours, one call a step, and the resets between tours are not timed.
"""

import argparse
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

from timing import measured_in, serve  # isort: skip (it limits the threads before NumPy loads)

import numpy as np

ENVS, CITIES, SECONDS = 1024, (50, 100), 1.5
Player = tuple[Callable[[], Any], Callable[[Any], Any]]  # reset, and play out from its result


def nc_envs(actions: np.ndarray) -> Player:
    import gymnasium as gym

    envs = gym.make_vec("nc_envs:nc/TSP-v0", ENVS, cities=len(actions))

    def play(_: Any) -> None:
        for action in actions:
            step = envs.step(action)
        assert step[2].all() and not step[4]["revisit"].any()

    return envs.reset, play


def jumanji(actions: np.ndarray) -> Player:
    import jax
    from jumanji.environments.routing.tsp import TSP
    from jumanji.environments.routing.tsp.generator import UniformGenerator

    env = TSP(UniformGenerator(len(actions)))
    reset = jax.jit(jax.vmap(env.reset))
    step = jax.jit(jax.vmap(env.step), donate_argnums=0)  # updating in place is its fastest
    keys, moves = jax.random.split(jax.random.key(0), ENVS), list(map(jax.numpy.asarray, actions))

    def play(state: Any) -> None:
        for action in moves:
            state, result = step(state, action)
        assert np.all(jax.block_until_ready(result).discount == 0)

    return lambda: jax.block_until_ready(reset(keys)[0]), play


def rl4co(actions: np.ndarray) -> Player:
    import torch
    from rl4co.envs import TSPEnv

    env, moves = TSPEnv(generator_params={"num_loc": len(actions)}), torch.tensor(actions)

    def play(state: Any) -> None:
        for action in moves:
            state = env.step(state.set("action", action))["next"]
        assert state["done"].all()

    return lambda: env.reset(batch_size=[ENVS]), play


PLAYERS = {"nc-envs": nc_envs, "jumanji": jumanji, "rl4co": rl4co}


def rate(name: str, cities: int) -> float:
    """From the median time of a batch of tours."""
    tours = np.random.default_rng(0).random((ENVS, cities)).argsort()
    reset, play = PLAYERS[name](np.ascontiguousarray(tours.T))
    play(reset())
    times: list[float] = []
    while sum(times) < SECONDS:
        state, began = reset(), perf_counter()
        play(state)
        times.append(perf_counter() - began)
    return ENVS * cities / float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jumanji", metavar="PYTHON")
    parser.add_argument("--rl4co", metavar="PYTHON")
    args = parser.parse_args()
    pythons = {"nc-envs": sys.executable, "jumanji": args.jumanji, "rl4co": args.rl4co}
    rates = {
        name: [measured_in(python, __file__, "rate", name, cities) for cities in CITIES]
        for name, python in pythons.items()
        if python
    }
    for name, own in rates.items():
        for cities, speed, ours in zip(CITIES, own, rates["nc-envs"], strict=True):
            ratio = f"   nc-envs is {ours / speed:.2f}× as fast" * (name != "nc-envs")
            print(f"{name:8} {cities:4} cities {speed / 1e6:7.1f} M steps/s{ratio}")


if __name__ == "__main__":
    serve({"rate": rate})
    main()
