"""What surface.py times. Each case yields (measure, seconds), and works in an empty folder.

A small case has a small input, and a large one ten times the usual. A measure that begins with
"first" includes importing, and compiling whatever the disk cache does not hold.
"""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from timing import rate

import nc_agents
import nc_envs
from nc_agents.identification.settings import KINDS
from nc_envs.registry import TSP, short_name, vector_like

Measures = Iterator[tuple[str, float]]
Case = Callable[[], Measures]
HOSTS = ("SISO", "MIMO", "Arm", "InvertedPendulum", "TSP")  # an agent gets the first that it serves
UNIT = {"inputs": {"u": (-1, 1)}, "outputs": {"y": (-1, 1)}}


def once(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def quickest(work: Callable[[], Any], count: int = 1) -> float:
    """The least time of `work`, after a first call, shared among the `count` things it does."""
    return 1 / rate(lambda: (work(), count)[1], 0.2)


def stepping(env: Any, steps: int) -> float:
    """The time of a call of `step`, with a reset in every `steps` calls."""
    space = env.action_space
    actions = [np.full(space.shape, k if space.dtype.kind == "i" else 0.1) for k in range(steps)]

    def episode() -> None:
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    return quickest(episode, steps)


def wide(env: Any, rows: int) -> Any:
    return vector_like(env)(rows, AutoresetMode.NEXT_STEP)


def plant_case(build: Callable[[], Any], size: int) -> Measures:
    """`size` is the rows of a vector env, and of a simulation."""
    began = time.perf_counter()
    env = nc_envs.make(build())
    env.reset(seed=0)
    env.step(env.action_space.sample())
    yield "first step", time.perf_counter() - began
    yield "step", stepping(env, 20)
    yield f"step of {size:,} envs", stepping(wide(env, size), 10)
    if plant := getattr(env, "plant", None):
        still = np.tile(plant.rest, (size, 1))
        yield f"simulate {size:,} rows", quickest(lambda: plant.simulate(still))
    shown = nc_envs.make(plant or TSP, render_mode="rgb_array")
    shown.reset(seed=0)
    yield "first frame", once(shown.render)
    yield "frame", quickest(shown.render)


def cores_case(name: str) -> Measures:
    import gymnasium as gym

    os.sched_setaffinity(0, range(os.cpu_count() or 1))
    for threads in (1, 2):
        envs = gym.make_vec(name, 65_536, threads=threads)
        yield f"step of 65,536 envs, {threads} threads", stepping(envs, 20)


def springs(x: Any, u: Any, p: Any) -> Any:
    """A chain of masses on stiffening springs, written as people write it."""
    n = len(x) // 2
    stretch = np.diff(np.concatenate((x[:n], u)))
    force = p.k * stretch + stretch**3
    return np.concatenate((x[n:], force - np.append(x[0], force[:-1]) - x[n:]))


def in_python(x: Any, u: Any, p: Any) -> Any:
    return [math.fsum([u[0], -x[0]])]


def own_plants(states: int) -> dict[str, Callable[[], Any]]:
    """Plants that nothing was tuned to."""
    return {
        "springs": lambda: nc_envs.from_ode(
            springs, dt=0.5, x0=np.zeros(states), params={"k": 2.0}, **UNIT
        ),
        "delayed-lags": lambda: nc_envs.from_tf(
            [1], np.poly([-1.0] * states), dt=0.5, delay=2.6 * states, **UNIT
        ),
        "in-python": lambda: nc_envs.from_ode(in_python, dt=0.5, x0=[0], **UNIT),
    }


def agent_case(name: str, steps: int, rows: int, cities: int) -> Measures:
    def served() -> tuple[Any, Any]:
        for host in HOSTS:
            env = nc_envs.make(host, **({"cities": cities} if host == "TSP" else {}))
            try:
                return env, nc_agents.make(name, env)
            except nc_agents.UnsuitableError as error:
                reason = error
        raise reason

    began = time.perf_counter()
    env, agent = served()
    agent.learn(env, 2_000)
    yield "first learn, 2,000 steps", time.perf_counter() - began
    yield "save", quickest(lambda: agent.save("agent.nca"))
    yield "load", quickest(lambda: nc_agents.load("agent.nca"))
    yield from acting(agent, env, rows, cities)
    env, agent = served()  # last, since it may outlast the limit
    yield f"learn {steps:,} steps", once(lambda: agent.learn(env, steps))


def acting(agent: Any, env: Any, rows: int, cities: int) -> Measures:
    if hasattr(agent, "solve"):
        env.reset(seed=0)
        yield f"solve {cities} cities", quickest(lambda: agent.solve(env.instances[0]))
        return
    for count, envs in ((1, env), (rows, wide(env, rows))):
        agent.attach(envs)
        obs, _ = envs.reset(seed=0)
        agent.reset(count)
        yield f"act on {count}", quickest(partial(agent.act, obs))


def log(rows: int) -> tuple[Any, Any]:
    """A valve with a dead band ahead of two lags, under noise."""
    from scipy.signal import lfilter

    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, rows // 10).repeat(10)
    y = lfilter([0, 0, 0, 0.06], [1, -1.5, 0.56], u - u.clip(-0.2, 0.2))
    return u, y + rng.normal(0, 0.02, rows)


def identify_case(kind: str, rows: int) -> Measures:
    u, y = log(rows)
    yield "first fit, 100 rows", once(lambda: nc_agents.identify(*log(100), model=kind))
    yield f"fit {rows:,} rows", once(lambda: nc_agents.identify(u, y, model=kind).save("model"))
    yield "load", quickest(lambda: nc_agents.load_model("model"))
    model = nc_agents.load_model("model")
    yield f"simulate {rows:,} rows", quickest(lambda: model.simulate(u, y[:10]))
    yield "first step as a plant", once(lambda: stepping(nc_envs.make(model.as_plant()), 1))


def files_case(rows: int) -> Measures:
    import pandas as pd

    from nc_agents.identification import read_log
    from nc_agents.tsp.coordinates import read_any

    u, y = log(rows)
    table = pd.DataFrame({"t": pd.date_range("2024-03-13", periods=rows, freq="s"), "x": u, "y": y})
    table.to_csv("plain.csv", index=False)
    table.to_csv("local.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S")
    table.to_excel("book.xlsx", index=False)
    for file in ("plain.csv", "local.csv", "book.xlsx"):
        yield f"read {rows:,} rows of {file}", once(partial(read_log, file, "x", "y", time="t"))
    head, side = "DIMENSION: {}\nEDGE_WEIGHT_TYPE: {}\n{}_SECTION\n", 3 * math.isqrt(rows)
    points = table[["x", "y"]].to_csv(sep=" ", header=False)
    Path("points.tsp").write_text(head.format(rows, "EUC_2D", "NODE_COORD") + points)
    matrix = head.format(side, "EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX", "EDGE_WEIGHT")
    Path("matrix.tsp").write_text(matrix + ("17 " * side + "\n") * side)
    for file, cities in (("points.tsp", rows), ("plain.csv", rows), ("matrix.tsp", side)):
        yield f"read {cities:,} cities of {file}", quickest(partial(read_any, file))


def command(*words: Any) -> Callable[[], Any]:
    line = [sys.executable, "-m", "nc_baselines", *map(str, words)]
    return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)


def report_case(seeds: int, episodes: int) -> Measures:
    study = ("--agents", "pid,random", "--steps", 2000, "--seeds", seeds, "--episodes", episodes)
    yield f"bench, {seeds} seeds of {episodes} episodes", once(command("bench", "SISO", *study))
    yield "report", once(command("report", "results"))


def start_case() -> Measures:
    from nc_baselines.cli import app

    yield "--help", quickest(command("--help"))
    yield "list", quickest(command("list"))
    for entry in app.registered_commands:
        name = entry.name or entry.callback.__name__
        yield f"{name} --help", once(command(name, "--help"))
    code = "import nc_envs; env = nc_envs.make('Arm'); env.reset(); env.step([0.0])"
    yield (
        "a new process's first step",
        quickest(partial(subprocess.run, [sys.executable, "-c", code])),
    )


def commands_case() -> Measures:
    """Each command on so little that its start is all of its time."""
    np.savetxt("log.csv", np.transpose(log(100)))
    np.savetxt("cities.csv", np.random.default_rng(0).random((8, 2)))
    for line in (
        "train SISO --agent pid --steps 400 --out pid.nca --force",
        "run SISO pid.nca --plot pid.png",
        "identify log.csv --input 1 --output 2 --model arx --out model",
        "tsp cities.csv --agents nearest",
    ):
        command(*line.split())()
        yield line.split()[0], once(command(*line.split()))


def cases() -> dict[str, Case]:
    """Every registered plant and agent enrols itself."""
    found: dict[str, Case] = {"command/start": start_case, "command/small": commands_case}
    for size, large in (("small", False), ("large", True)):
        rows = 40_960 if large else 16
        for id in nc_envs.ids():
            found[f"plant/{short_name(id)}/{size}"] = partial(plant_case, partial(str, id), rows)
        for name, build in own_plants(40 if large else 4).items():
            found[f"own-plant/{name}/{size}"] = partial(plant_case, build, 256 if large else 16)
        sizes = (1_000_000, 320, 200) if large else (10_000, 8, 20)
        for name in nc_agents.names():
            found[f"agent/{name}/{size}"] = partial(agent_case, name, *sizes)
        for kind in ("auto", *KINDS):
            found[f"identify/{kind}/{size}"] = partial(
                identify_case, kind, 10_000 if large else 200
            )
        found[f"files/{size}"] = partial(files_case, 100_000 if large else 100)
        found[f"report/{size}"] = partial(report_case, *((30, 320) if large else (1, 4)))
    return found | {f"cores/{short_name(id)}": partial(cores_case, id) for id in nc_envs.ids()}
