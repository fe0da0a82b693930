"""Learner speed on one core, beside Stable-Baselines3 and SBX. See docs/speed.md."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from timing import measured_in, serve

GOAL, LIMIT = -200, 10_000
OFF_POLICY = {"lr": 1e-3, "batch": 256, "warmup": 100, "updates": 1, "envs": 1}
EQUAL: dict[str, tuple[str, int, dict[str, Any], dict[str, Any]]] = {  # env, steps, ours, theirs
    "ppo": (
        "Pendulum-v1",
        4096,
        {"envs": 1, "rollout": 2048, "batch": 64, "epochs": 10},
        {"n_steps": 2048, "batch_size": 64, "n_epochs": 10},
    ),
    "dqn": (
        "CartPole-v1",
        2000,
        OFF_POLICY | {"batch": 64, "updates": 0.25, "n_step": 1},
        {"batch_size": 64, "train_freq": 4, "learning_starts": 100},
    ),
    "sac": ("Pendulum-v1", 300, OFF_POLICY, {"batch_size": 256, "learning_starts": 100}),
    "td3": ("Pendulum-v1", 300, OFF_POLICY, {"batch_size": 256, "learning_starts": 100}),
}


def equal_settings(library: str, name: str, seeds: int) -> float:
    """The median steps a second, with 64×64 networks, once warm-up and compilation are over."""
    id, steps, ours, theirs = EQUAL[name]

    def learner(seed: int) -> Callable[[], Any]:
        if library == "nc_agents":
            agent = import_module(library).make(name, id, seed, **ours)
            return lambda: agent.learn(id, steps)
        algorithm = getattr(import_module(library), name.upper())
        small = {"net_arch": [64, 64]}
        model = algorithm("MlpPolicy", id, seed=seed, policy_kwargs=small, **theirs)
        return lambda: model.learn(steps, reset_num_timesteps=False)

    def timed(learn: Callable[[], Any]) -> float:
        learn()
        began = time.perf_counter()
        learn()
        return steps / (time.perf_counter() - began)

    return statistics.median(timed(learner(seed)) for seed in range(seeds))


class Reached(Exception):
    pass


class Stopwatch:
    """Scores a policy every 200 steps, on 20 episodes, with the clock stopped."""

    def __init__(self, act: Callable[[Any], Any]) -> None:
        import gymnasium as gym

        self.act, self.envs = act, gym.make_vec("Pendulum-v1", 20)
        self.seconds, self.steps, self.since = 0.0, 0, time.perf_counter()

    def __call__(self, steps: int) -> bool:
        if steps >= self.steps + 200:
            self.seconds, self.steps = self.seconds + time.perf_counter() - self.since, steps
            obs, total = self.envs.reset(seed=1_000_000)[0], 0.0
            for _ in range(200):
                obs, reward, *_ = self.envs.step(self.act(obs))
                total += reward.mean()
            if total >= GOAL:
                raise Reached
            self.since = time.perf_counter()
        return True


def to_goal(library: str, seeds: int) -> list[tuple[float, int]]:
    """Seconds and steps until SAC is at the goal: our defaults, and the RL Zoo's settings."""

    def run(seed: int) -> tuple[float, int]:
        try:
            if library == "nc_agents":
                agent = import_module(library).make("sac", "Pendulum-v1", seed)
                agent.learn("Pendulum-v1", LIMIT, watch := Stopwatch(agent.act))
            else:
                model = import_module(library).SAC("MlpPolicy", "Pendulum-v1", 1e-3, seed=seed)
                watch = Stopwatch(lambda obs: model.predict(obs, deterministic=True)[0])
                model.learn(LIMIT, lambda *_: watch(model.num_timesteps))
        except Reached:
            return watch.seconds, watch.steps
        return float("inf"), LIMIT

    return [run(seed) for seed in range(seeds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["equal", "goal"])
    parser.add_argument("--peers", required=True, help="a Python with sbx-rl")
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    pythons = {"nc_agents": sys.executable, "stable_baselines3": sys.executable, "sbx": given.peers}
    if given.part == "equal":
        print("| | Steps/s | SB3 | SBX | Ratio to SB3 | Ratio to SBX |\n|---|---|---|---|---|---|")
        for name in EQUAL:
            ours, sb3, sbx = (
                measured_in(python, __file__, "equal_settings", library, name, given.seeds)
                for library, python in pythons.items()
            )
            ratios = f"{ours / sb3:.1f}× | {ours / sbx:.1f}×"
            print(f"| `{name}` | {ours:,.0f} | {sb3:,.0f} | {sbx:,.0f} | {ratios} |", flush=True)
    else:
        print("| | Median seconds | Range | Median steps |\n|---|---|---|---|")
        for library, python in pythons.items():
            runs = measured_in(python, __file__, "to_goal", library, given.seeds)
            seconds, steps = zip(*runs, strict=True)
            times = f"{statistics.median(seconds):.1f} | {min(seconds):.1f} to {max(seconds):.1f}"
            print(f"| {library} | {times} | {statistics.median(steps):,.0f} |", flush=True)


if __name__ == "__main__":
    serve(globals())
    main()
