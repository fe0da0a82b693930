"""Environment speed on one core, beside the peers. See docs/speed.md."""

import argparse
import math
import sys
import tempfile
import time
from typing import Any

from timing import measured_in, rate, serve

WIDTHS = (16, 256, 4096)


def pendulum(x: Any, u: Any, p: Any) -> tuple[float, float]:
    """Pendulum-v1's step."""
    speed = (
        x[1] + (3 * p.g / (2 * p.length) * math.sin(x[0]) + 3 / (p.m * p.length**2) * u[0]) * 0.05
    )
    speed = min(max(speed, -8.0), 8.0)
    return x[0] + speed * 0.05, speed


def register_pendulum() -> str:
    import nc_envs

    plant = nc_envs.from_difference(
        pendulum,
        dt=0.05,
        x0=[math.pi, 0],
        params={"g": 10, "m": 1, "length": 1},
        inputs={"torque": (-2, 2)},
        outputs={"angle": (-math.pi, math.pi)},
        sensors={"speed": (-8, 8)},
        wrap=["angle"],
    )
    nc_envs.register("speed/Pendulum-v0", plant)
    return "speed/Pendulum-v0"


def stepping(env: Any, steps: int = 200) -> float:
    """Whole episodes of random actions, with their resets."""
    actions = [0.3 * env.action_space.sample() for _ in range(steps)]

    def episode() -> int:
        env.reset()
        for action in actions:
            env.step(action)
        return steps * getattr(env, "num_envs", 1)

    return rate(episode)


def ours() -> dict[str, float]:
    import gymnasium as gym
    import numpy as np

    import nc_agents
    from nc_agents.experience import Experience

    id = register_pendulum()
    rates = {"single": stepping(gym.make(id)), "Gymnasium": stepping(gym.make("Pendulum-v1"))}
    rates |= {str(width): stepping(gym.make_vec(id, width)) for width in WIDTHS}
    pid = nc_agents.make("pid", "SISO", kp=0.2, ki=0.15)
    experience = Experience("SISO", 10**12, np.random.default_rng(0))
    gains, seeds = np.tile(pid.gains, (32, 1)), np.arange(32)
    rates["loop"] = rate(lambda: experience.rollout(pid.law, gains, seeds, 200).size * 200)
    return rates | {"CSTR": stepping(gym.make("nc/CSTR-v0"))}


def own_plant() -> dict[str, float]:
    """A user's copy of `Arm`: the seconds until its first step, and its speed beside `Arm`'s."""
    import gymnasium as gym

    import nc_envs

    def arm(x: Any, u: Any, p: Any) -> tuple[float, float]:
        return x[1], -p.weight * math.sin(x[0]) - p.friction * x[1] + p.motor * u[0]

    built_in, began = nc_envs.get_plant("Arm"), time.perf_counter()
    fields = {name: getattr(built_in, name) for name in ("dt", "x0", "params", "inputs", "outputs")}
    nc_envs.register("speed/Arm-v0", nc_envs.from_ode(arm, **fields))
    env = gym.make("speed/Arm-v0")
    env.reset()
    env.step([0.0])
    ready = time.perf_counter() - began
    own, ours = (stepping(gym.make_vec(id, 256)) for id in ("speed/Arm-v0", "nc/Arm-v0"))
    return {"ready": ready, "own": own, "built in": ours}


def rov_memory() -> float:
    import resource

    import gymnasium as gym

    envs = gym.make_vec("nc_envs:nc/ROV-v0", 65_536)
    envs.reset(seed=0)
    for _ in range(3):
        envs.step(envs.action_space.sample())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def gymnax_rates() -> dict[str, float]:
    import gymnax
    import jax

    env, params = gymnax.make("Pendulum-v1")
    step = jax.jit(jax.vmap(lambda key, state, action: env.step(key, state, action, params)))

    def at(width: int) -> float:
        keys = jax.random.split(jax.random.key(0), width)
        start = jax.vmap(lambda key: env.reset(key, params))(keys)[1]
        actions = jax.numpy.zeros((width, 1))

        def episode() -> int:
            state = start
            for _ in range(200):
                state = step(keys, state, actions)[1]
            jax.block_until_ready(state)
            return 200 * width

        return rate(episode)

    return {str(width): at(width) for width in WIDTHS}


def control_rate() -> float:
    import control
    import numpy as np

    def loop(t: float, x: Any, r: Any, p: Any) -> list[float]:
        y, integral = x[0], x[1] + 0.15 * (r[0] - x[0])
        return [y / (1 + y**2) + min(max(0.2 * (r[0] - y) + integral, -2), 2) ** 3, integral]

    system = control.nlsys(loop, None, inputs=1, states=2, dt=1)
    times, reference = np.arange(2000), np.repeat(np.linspace(-1, 1, 50), 40)
    return rate(lambda: len(control.input_output_response(system, times, reference).time))


def pcgym_rate() -> float:
    import numpy as np
    import pcgym

    env = pcgym.make_env(
        {
            "model": "cstr",
            "N": 201,
            "tsim": 40.2,
            "SP": {"Ca": [0.9] * 201},
            "x0": np.array([0.92677, 317.742, 0.9]),
            "o_space": {"low": np.array([0.7, 300, 0.8]), "high": np.array([1, 350, 0.9])},
            "a_space": {"low": np.array([295]), "high": np.array([302])},
        }
    )
    return stepping(env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python with gymnax and control")
    parser.add_argument("--pcgym", required=True, help="a Python with pcgym")
    given = parser.parse_args()
    mine, gymnax = (
        measured_in(sys.executable, __file__, "ours"),
        measured_in(given.peers, __file__, "gymnax_rates"),
    )
    rows = [("`gym.make(...).step`", mine["single"], "Gymnasium Pendulum-v1", mine["Gymnasium"])]
    rows += [(f"Vector `step`, {w} envs", mine[str(w)], "gymnax", gymnax[str(w)]) for w in WIDTHS]
    peer = measured_in(given.peers, __file__, "control_rate")
    rows += [("PID closed loop on `SISO`", mine["loop"], "python-control", peer)]
    rows += [
        ("`CSTR` step", mine["CSTR"], "PC-Gym", measured_in(given.pcgym, __file__, "pcgym_rate"))
    ]
    own = measured_in(sys.executable, __file__, "own_plant")
    rows += [
        ("A user's copy of `Arm`, 256 envs", own["own"], "the built-in `Arm`", own["built in"])
    ]
    print("| | Steps/s | Peer | Its steps/s | Ratio |\n|---|---|---|---|---|")
    for name, speed, peer, theirs in rows:
        against = f"{peer} | {theirs / 1e6:.3g} M | {speed / theirs:.3g}×"
        print(f"| {name} | {speed / 1e6:.3g} M | {against} |")
    with tempfile.TemporaryDirectory() as empty:
        cold = measured_in(sys.executable, __file__, "own_plant", NUMBA_CACHE_DIR=empty)["ready"]
    print(f"\nThe user's plant was ready after {own['ready']:.1f} s; with no cache, {cold:.1f} s.")
    print(f"65,536 envs of ROV: {measured_in(sys.executable, __file__, 'rov_memory'):.0f} MB.")


if __name__ == "__main__":
    serve(globals())
    main()
