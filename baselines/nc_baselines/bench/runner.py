"""Running studies: plan the runs, do the missing ones on all cores, and gather the results."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import numpy as np
from loky import ProcessPoolExecutor, cpu_count

from nc_agents.agent import UnsuitableError
from nc_agents.registry import settings_of
from nc_baselines.bench import tours
from nc_baselines.bench.problem import Problem, from_script, resolve
from nc_baselines.bench.results import INDEX, OUTPUTS, Results
from nc_baselines.bench.run import TEST_SEEDS, Run, write_json
from nc_baselines.bench.study import Study, parse_agent
from nc_baselines.yardsticks.policy import portable

TUNED_PID_STEPS, ON_A_NETWORK, IN_PYTHON = 10_000_000, 1_000_000, 200_000
NETWORK_SIZE = 500  # parameters, above which a step takes microseconds
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
Progress = Callable[[int, int], None]  # runs done, of all


def run_study(
    studies: Study | Sequence[Study],
    out: str | Path,
    workers: int | None = None,
    progress: Progress = lambda done, total: None,
) -> Results:
    """Run what `out` does not hold yet, and write `episodes.csv` and `report.html` there."""
    out = Path(out)
    if not (out / INDEX).exists():
        for name in OUTPUTS:
            if (out / name).exists():
                raise FileExistsError(
                    f"{out / name} is not from a benchmark: choose another folder."
                )
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be 1 or more, not {workers}.")
    studies = [studies] if isinstance(studies, Study) else studies
    plans = [plan for study in studies for plan in _plan(study)]
    names = [problem.name for problem, _, _ in plans]
    if twice := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"The plant {twice.pop()} is in the study twice: give each its own name.")
    runs = [run for _, yardstick, contestants in plans for run in (*yardstick, *contestants)]
    errors = _execute(runs, out / "runs", workers or cpu_count(), progress)

    def entry(run: Run) -> dict[str, Any]:
        facts = {"agent": run.label, "seed": run.seed, "steps": run.steps, "key": run.key}
        return facts | {"files": run.files, "error": errors.get(run.key)}

    problems = [
        _describe(problem, contestants[0])
        | {"tuned_pid": next(map(entry, yardstick), None), "runs": [*map(entry, contestants)]}
        for problem, yardstick, contestants in plans
    ]
    write_json(out / INDEX, {"problems": problems})
    results = Results(out)
    results.write()
    return results


def _plan(study: Any) -> Iterator[tuple[Problem, list[Run], list[Run]]]:
    """For each plant: the tuned PID's run, if there is one, and the agents' runs."""
    agents = {label: _entrant(agent) for label, agent in study.agents.items()}
    files = [Path(name).name for name, source in study.plants.items() if name is source]
    for name, source in study.plants.items():
        is_unique_file = Path(name).suffix and files.count(Path(name).name) == 1
        problem = resolve(Path(name).name if is_unique_file else name, source, study.options)
        scenarios = study.scenarios if problem.plant else {"nominal": "nominal"}
        for scenario in (study.train_on, *scenarios.values()):
            problem.env(scenario).close()  # so that a wrong option stops the study before it starts
        episodes = 1 if "instance" in problem.options else study.episodes
        shared = (study.train_on, scenarios, episodes)
        runs = [
            Run(problem, label, agent, settings, seed, study.steps, *shared)
            for label, (agent, settings) in agents.items()
            for seed in range(study.seeds if isinstance(agent, str) else 1)
        ]
        steps = _tuned_pid_steps(problem, study.tuned_pid_steps)
        yield problem, [Run(problem, "tuned PID", "pid", {}, 0, steps, *shared)] * bool(steps), runs


def _entrant(agent: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(agent, str):
        return portable(agent), {}
    if ".py:" in agent:
        return portable(from_script(agent, default="policy")), {}
    name, settings = parse_agent(agent)
    settings_of(name, settings)
    return name, settings


def _tuned_pid_steps(problem: Problem, asked: int | None) -> int:
    plant = problem.plant
    if plant is None or problem.options.get("pixels"):
        return 0
    if asked is not None:
        return asked
    if not plant.dynamics.compiles(plant.params, plant.sizes):
        return IN_PYTHON
    size = sum(map(np.size, plant.params.values()))
    return ON_A_NETWORK if size > NETWORK_SIZE else TUNED_PID_STEPS


def _execute(runs: list[Run], folder: Path, workers: int, progress: Progress) -> dict[str, str]:
    """Do the runs that are missing, and return the reason for each one that could not be done."""
    missing = list({run.key: run for run in runs if not run.is_done(folder)}.values())
    errors: dict[str, str] = {}
    progress(len(runs) - len(missing), len(runs))
    for done, (run, error) in enumerate(_outcomes(missing, folder, workers), 1):
        if error:
            errors[run.key] = error
        progress(len(runs) - len(missing) + done, len(runs))
    return errors


def _outcomes(runs: list[Run], folder: Path, workers: int) -> Iterator[tuple[Run, str | None]]:
    if min(workers, len(runs)) <= 1:
        yield from ((run, _attempt(run, folder)) for run in runs)
        return
    pool = ProcessPoolExecutor(min(workers, len(runs)), env=ONE_THREAD)
    try:
        futures = {pool.submit(_attempt, run, folder.resolve()): run for run in runs}
        for future in as_completed(futures):
            crash = future.exception()
            yield futures[future], f"Its worker stopped: {crash}" if crash else future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _attempt(run: Run, folder: Path) -> str | None:
    try:
        run.execute(folder)
    except UnsuitableError as error:
        return str(error)
    except Exception as error:  # one agent's crash must not cost the others' results
        return f"{type(error).__name__}: {error}"
    return None


def _describe(problem: Problem, run: Run) -> dict[str, Any]:
    """What the report says of a problem, so that it needs nothing but the folder."""
    if problem.plant is None:
        instance = tours.instance_of(dict(problem.options), TEST_SEEDS)
        return {"name": problem.name, "points": instance.plane.tolist()}
    task = problem.env(run.train_on).unwrapped.task
    plant = task.plant
    return {
        "name": problem.name,
        "dt": plant.dt,
        "outputs": list(plant.outputs),
        "inputs": list(plant.inputs),
        "task": {
            "trained on": run.train_on if isinstance(run.train_on, str) else "a custom scenario",
            "steps in an episode": plant.horizon,
            "set points held for": "{} to {} steps".format(*plant.hold),
            "preview": task.preview,
            "history": task.history,
            "weight on input changes": task.effort,
            "cap on a step's cost": task.cap,
            **{name: str(value)[:80] for name, value in problem.options.items()},
        },
    }
