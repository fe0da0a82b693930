"""Result folders with made-up costs, of any size, without running an agent."""

import json

import numpy as np

from nc_baselines import Results


def made_up(
    folder, plants, agents, scenarios, cost, seeds=3, episodes=4, budgets=(1000,), steps=20
):
    """`cost(plant, agent, scenario, budget)` is a multiple of the tuned PID's, or None for an error.

    Seeds spread by 3%. An agent's name says if it is an oracle, adapts or fails.
    """
    rng, keys = np.random.default_rng(0), (f"{number:x}" for number in range(10**6))
    hardness = rng.uniform(0.01, 0.03, episodes)
    reference = np.repeat(rng.uniform(-1, 1, 5), steps // 5)[:, None]

    def write(file, content):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(json.dumps({"format": 2, **content}))

    def run(plant, agent, seed, budget, multiple):
        key, luck = next(keys), rng.lognormal(0, 0.03 * (agent != "tuned PID"))
        ranked = scenarios if budget == budgets[0] else scenarios[:1]
        files = {name: f"{key}/scores-{i}.json" for i, name in enumerate(ranked)}
        room = ("rl", "control.pid", "control.fuzzy", "control.model_based")[len(agent) % 4]
        entry = {"agent": agent, "seed": seed, "steps": budget, "key": key, "files": files}
        entry["module"] = f"nc_agents.{room}.law"
        if multiple(scenarios[0]) is None:
            return entry | {"error": "It takes one input."}
        facts = {"settings": {"lr": 0.01}, "steps_used": budget, "train_seconds": len(agent) * luck}
        facts |= {"oracle": "oracle" in agent, "pretrained": False, "versions": {}}
        facts["curve"] = [
            (budget * k // 9, -steps * luck / (9 * k + len(agent))) for k in range(1, 10)
        ]
        write(f"runs/{key}/run.json", facts | {"train_failures": 0})
        for name, file in files.items():
            costs = hardness * multiple(name) * luck
            failed = (np.arange(episodes) == 0) & ("fails" in agent)
            columns = {"cost": costs, "failed": failed, "seconds": costs, "iae": 200 * costs}
            columns |= {"validation_cost": 0 * costs + costs.mean(), "action_seconds": costs / 1e3}
            output = reference + multiple(name) * rng.normal(0, 0.05, reference.shape).round(4)
            trace = {"output": output, "reference": reference, "input": output / 2}
            trace = {kind: values.tolist() for kind, values in trace.items()}
            if "adapts" in agent:
                columns["frozen_cost"] = costs * (1 if name == scenarios[0] else 2)
                trace |= {"frozen_output": (0.8 * output).tolist(), "change": steps // 2}
                trace["signals"] = {"weights": rng.normal(size=(steps, 3)).cumsum(0).tolist()}
            write(f"runs/{file}", {"columns": {k: v.tolist() for k, v in columns.items()}})
            write(f"runs/{file.replace('scores', 'trace')}", trace)
        return entry

    problems = [
        {"name": plant, "outputs": [plant], "inputs": ["u"], "task": {"steps in an episode": steps}}
        | {"tuned_pid": run(plant, "tuned PID", 0, budgets[0], lambda name: 1.0)}
        | {
            "runs": [
                run(plant, agent, seed, budget, lambda name: cost(plant, agent, name, budget))  # noqa: B023
                for agent in agents
                for budget in (budgets[:1] if "oracle" in agent else budgets)
                for seed in range(1 if "oracle" in agent else seeds)
            ]
        }
        for plant in plants
    ]
    write("study.json", {"problems": problems})
    return Results(folder)
