"""From the parts of a study to the runs on each plant. All bad input is refused here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nc_baselines.bench import tours
from nc_baselines.bench.entrant import Entrant
from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.bench.problem import Problem, resolve
from nc_baselines.bench.records import Entry, Search, Section
from nc_baselines.bench.run import TEST_SEEDS, VALIDATION_SEEDS, Exam, Run
from nc_baselines.bench.study import MAX_SECONDS, Study

TUNED_PID_STEPS, ON_A_NETWORK, IN_PYTHON = 10_000_000, 1_000_000, 200_000
NETWORK_SIZE = 500  # parameters, above which a step takes microseconds
MAX_RUNS, MAX_VALUES = 100_000, 20_000_000  # in a study; in the signals of one scenario's episodes
HOUR = 3_600.0


@dataclass
class Plan:
    """All that happens on one plant. The first part that names it settles the tuned PID."""

    problem: Problem
    first: Study
    scenarios: dict[str, Any] = field(default_factory=dict)
    runs: dict[str, list[Run]] = field(default_factory=dict)  # by agent, the largest budget first
    trials: dict[str, int] = field(default_factory=dict)
    searches: dict[str, Search] = field(default_factory=dict)

    def add(self, part: Any, entrants: dict[str, Entrant]) -> None:
        scenarios = part.scenarios if self.problem.plant else {"nominal": "nominal"}
        for scenario in (part.train_on, *scenarios.values()):
            self._require_playable(scenario)
        ranked, plain = self._exams(scenarios, validate=True), self._exams(scenarios)
        for name, exam in self._exams(self.scenarios).items():
            if plain.get(name, exam).key != exam.key:
                raise ValueError(f"{self.problem.name} has two scenarios called {name}.")
        self.scenarios |= scenarios
        first, budgets = dict([next(iter(plain.items()))]), part.budgets
        other = _name_of(part.train_on) != _name_of(self.first.train_on)
        for label, entrant in entrants.items():
            label += f" (trained on {_name_of(part.train_on)})" * other
            if label in self.runs or label == TUNED_PID:
                raise ValueError(f"{label} is on {self.problem.name} twice: rename one of them.")
            count = 1 if entrant.runs_once else None
            exams = dict.fromkeys(budgets, first)
            exams[budgets[0]] = plain if entrant.kind.oracle else ranked
            self.trials[label], self.runs[label] = (
                part.trials,
                [
                    Run(
                        self.problem,
                        label,
                        entrant,
                        seed,
                        steps,
                        part.train_on,
                        exams[steps],
                        limit,
                    )
                    for steps in budgets[:count]
                    for limit in [part.timeout or _patience(steps)]
                    for seed in part.seed_list[:count]
                ],
            )

    @property
    def episodes(self) -> int:
        return 1 if "instance" in self.problem.options else self.first.episodes

    def tuned_pid(self) -> Run | None:
        if not (steps := _tuned_pid_steps(self.problem, self.first.tuned_pid_steps)):
            return None
        shared = (self.first.train_on, self._exams(self.scenarios), _patience(steps))
        return Run(self.problem, TUNED_PID, Entrant("pid"), 0, steps, *shared)

    def contestants(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]

    def section(self, errors: dict[str, str]) -> Section:
        """What the report says of the plant, so that it needs nothing but the folder."""
        tuned_pid = self.tuned_pid()
        return Section(
            name=self.problem.name,
            tuned_pid=_entry(tuned_pid, errors) if tuned_pid else None,
            runs=[_entry(run, errors) for run in self.contestants()],
            searches=self.searches,
            **_describe(self.problem, self.first.train_on),
        )

    def _exams(self, scenarios: dict[str, Any], validate: bool = False) -> dict[str, Exam]:
        extra = -(-self.episodes // 4) if validate and self.problem.plant else 0
        seeds = range(TEST_SEEDS, TEST_SEEDS + self.episodes)
        validation = range(VALIDATION_SEEDS, VALIDATION_SEEDS + extra)
        return {
            name: Exam.of(self.problem, one, seeds, validation) for name, one in scenarios.items()
        }

    def _require_playable(self, scenario: Any) -> None:
        with self.problem.env(scenario) as env:
            plant = getattr(env.unwrapped, "plant", None)
        channels = len(plant.inputs) + len(plant.outputs) if plant else 0
        if plant and (values := self.episodes * plant.horizon * channels) > MAX_VALUES:
            raise ValueError(
                f"Episodes × steps × signals is {values:,} on {self.problem.name}, "
                f"and may be {MAX_VALUES:,}: use fewer episodes."
            )


def make_plans(parts: Sequence[Study]) -> list[Plan]:
    sizes = [
        len(part.plants)
        * len(part.agents)
        * (len(part.budgets) * len(part.seed_list) + part.trials)
        for part in parts
    ]
    if not 1 <= sum(sizes) <= MAX_RUNS:
        raise ValueError(f"A study may have 1 to {MAX_RUNS:,} runs, not {sum(sizes):,}.")
    plans: dict[str, Plan] = {}
    for part in parts:
        agents: Any = part.agents
        entrants = {label: Entrant.of(agent) for label, agent in agents.items()}
        for problem in _problems(part):
            plan = plans.setdefault(problem.name, Plan(problem, part))
            if (plan.problem.identity, plan.first.episodes) != (problem.identity, part.episodes):
                raise ValueError(
                    f"The plant {problem.name} is in the study twice, with other equations, "
                    "options or episodes: give each its own name."
                )
            plan.add(part, entrants)
    return list(plans.values())


def _problems(part: Any) -> Iterator[Problem]:
    files = [Path(name).name for name, source in part.plants.items() if name is source]
    for name, source in part.plants.items():
        is_unique_file = name is source and Path(name).suffix and files.count(Path(name).name) == 1
        yield resolve(Path(name).name if is_unique_file else name, source, part.options)


def _patience(steps: int) -> float:
    return min(HOUR * max(steps / 100_000, 1), MAX_SECONDS)


def _name_of(scenario: Any) -> str:
    return scenario if isinstance(scenario, str) else "a custom scenario"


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


def _entry(run: Run, errors: dict[str, str]) -> Entry:
    return Entry(
        agent=run.label,
        seed=run.seed,
        steps=run.steps,
        key=run.key,
        files=run.files,
        error=errors.get(run.key),
        module=run.entrant.kind.__module__,
        train_on=_name_of(run.train_on),
    )


def _describe(problem: Problem, train_on: Any) -> dict[str, Any]:
    if problem.plant is None:
        return {"points": tours.instance_of(dict(problem.options), TEST_SEEDS).plane.tolist()}
    task = problem.env(train_on).unwrapped.task
    plant = task.plant
    return {
        "dt": plant.dt,
        "outputs": list(plant.outputs),
        "inputs": list(plant.inputs),
        "task": {
            "trained on": _name_of(train_on),
            "steps in an episode": plant.horizon,
            "set points held for": "{} to {} steps".format(*plant.hold),
            "preview": task.preview,
            "history": task.history,
            "weight on input changes": task.effort,
            "cap on a step's cost": task.cap,
            **{name: str(value)[:80] for name, value in problem.options.items()},
        },
    }
