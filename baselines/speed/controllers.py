"""The classic controllers on one core: `learn`, `act`, the closed loop, and the fuzzy engine.

python baselines/speed/controllers.py [PLANT]
"""

import sys
import time

import timing  # isort: skip (it must come first, to hold the libraries to one core)

import numpy as np

import nc_agents
import nc_envs
from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.fuzzy_pd import TABLE
from nc_agents.experience import Experience
from nc_agents.registry import sources


def controller(name: str, plant: str) -> str:
    env = nc_envs.make(plant)
    nc_agents.make(name, env).learn(env, 4_000)  # compiles
    began = time.perf_counter()
    agent = nc_agents.make(name, env).learn(env, 100_000)
    learning, seen = time.perf_counter() - began, [env.reset(seed=0)[0]]
    for _ in range(199):
        seen.append(env.step(agent.act(seen[-1]))[0])

    def acts() -> int:
        agent.reset()
        return len([agent.act(obs) for obs in seen])

    rows = 4 if 1 / (single := timing.rate(acts, 0.1)) > 5e-5 else 256
    experience = Experience(env, 10**12, np.random.default_rng(0))

    def loop() -> int:
        return 200 * experience.rollout(agent.law, agent.gains[None], np.arange(rows), 200).size

    return (
        f"| `{name}` | {learning:.1f} | {1e6 / single:.1f} | {timing.rate(loop, 0.1) / 1e6:.3g} |"
    )


def fuzzy_engine() -> str:
    import skfuzzy as fuzz
    from skfuzzy import control

    x, corners = engine.UNIVERSE, [(-3, -2, 0), (-3, -1, 1), (-2, 0, 2), (-1, 1, 3), (0, 2, 3)]
    shapes = [fuzz.zmf(x, -3, -1), *(fuzz.trimf(x, abc) for abc in corners), fuzz.smf(x, 1, 3)]
    e, ec, u = control.Antecedent(x, "e"), control.Antecedent(x, "ec"), control.Consequent(x, "u")
    for variable in (e, ec, u):
        for label, shape in enumerate(shapes):
            variable[str(label)] = shape
    rules = [
        control.Rule(e[str(i)] & ec[str(j)], u[str(TABLE[i][j] + 3)]) for i, j in np.ndindex(7, 7)
    ]
    peer = control.ControlSystemSimulation(control.ControlSystem(rules), cache=False)
    points = np.random.default_rng(0).uniform(-3, 3, (2, 2_000))

    def theirs() -> int:
        peer.inputs({"e": points[0], "ec": points[1]})
        peer.compute()
        return points.shape[1]

    rates = timing.rate(lambda: len(engine.infer(TABLE, *points)), 0.1), timing.rate(theirs, 0.1)
    gap = np.abs(engine.infer(TABLE, *points) - peer.output["u"]).max()
    return (
        f"Fuzzy inferences a second, 2,000 at once: {rates[0]:,.0f}, scikit-fuzzy {rates[1]:,.0f} "
        f"({rates[0] / rates[1]:.0f} times). They differ by at most {gap:.4f} on a range of 6."
    )


if __name__ == "__main__":
    print("| Agent | `learn`, s | `act`, µs | Closed loop, M steps/s |\n|---|---|---|---|")
    for name, source in sources().items():
        if str(source).startswith("nc_agents.control"):
            print(controller(name, (sys.argv[1:] or ["SISO"])[0]), flush=True)
    print(fuzzy_engine())
