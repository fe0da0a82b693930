"""The same number of Optuna trials for every agent, over the ranges that its settings declare.

A trial is a run like any other, so it is stored, and a resumed search replays what it was told.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from statistics import fmean
from typing import Any, get_args, get_type_hints

from nc_baselines.bench.entrant import Entrant
from nc_baselines.bench.execution import Execution
from nc_baselines.bench.plan import Plan
from nc_baselines.bench.records import Search, Trial
from nc_baselines.bench.run import TRIAL_SEEDS, Exam, Run
from nc_baselines.bench.study import MAX_SEED

WIDE = 10  # a range whose ends differ by this factor is searched on a log scale


def ranges(entrant: Entrant) -> dict[str, tuple[Any, ...]]:
    """Low, high and whether it is whole, for each setting that the study has not fixed."""
    record = entrant.kind.Settings
    hints = get_type_hints(record)
    return {
        one.name: (*one.metadata["search"], int in (hints[one.name], *get_args(hints[one.name])))
        for one in fields(record)
        if one.metadata.get("search") and one.name not in entrant.settings
    }


class Searcher:
    """One agent on one plant. Its first trial is its defaults."""

    def __init__(self, plan: Plan, label: str) -> None:
        try:
            import optuna
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("Trials need Optuna: install the extra `optuna`.") from error

        self.plan, self.label, self.count = plan, label, plan.trials[label]
        model = plan.runs[label][0]
        seeds = range(TRIAL_SEEDS, TRIAL_SEEDS + plan.episodes)
        exam = Exam.of(plan.problem, model.train_on, seeds, range(0))
        self.model = replace(model, seed=MAX_SEED + 1, exams={"trial": exam})
        self.found = Search()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=0)
        self.study = optuna.create_study(sampler=sampler)

    def ask(self) -> Run:
        self.asked = self.study.ask() if self.found.trials else None
        self.settings: dict[str, Any] = {}
        for name, (low, high, whole) in ranges(self.model.entrant).items() if self.asked else ():
            suggest: Any = getattr(self.asked, "suggest_int" if whole else "suggest_float")
            self.settings[name] = suggest(name, low, high, log=0 < WIDE * low <= high)
        return replace(self.model, entrant=self._changed(self.settings))

    def tell(self, run: Run, execution: Execution) -> None:
        cost = None
        if run.key not in execution.errors:
            facts, scores = execution.store.facts(run), execution.store.scores(run, "trial")
            cost = fmean(scores.columns["cost"])
            self.found.steps += facts.steps_used + _scoring_steps(run)
            self.found.seconds += facts.cpu_seconds + scores.seconds
        self.found.trials.append(Trial(settings=self.settings, key=run.key, cost=cost))
        if self.asked:
            self.study.tell(self.asked, float("inf") if cost is None else cost)

    def conclude(self) -> None:
        """Give the agent's runs the best settings."""
        best = min(self.found.trials, key=lambda trial: (trial.cost is None, trial.cost or 0.0))
        self.found.settings, entrant = best.settings, self._changed(best.settings)
        runs, self.plan.searches[self.label] = self.plan.runs[self.label], self.found
        runs[:] = [replace(run, entrant=entrant) for run in runs]

    def _changed(self, settings: dict[str, Any]) -> Entrant:
        return Entrant(self.model.entrant.agent, {**self.model.entrant.settings, **settings})


def searchers(plans: Sequence[Plan]) -> list[Searcher]:
    return [
        Searcher(plan, label)
        for plan in plans
        for label, runs in plan.runs.items()
        if plan.trials[label] and ranges(runs[0].entrant)
    ]


def search(all: Sequence[Searcher], execution: Execution) -> None:
    """Go in rounds, one trial of each, so that no result depends on what finishes first."""
    for number in range(max((one.count for one in all), default=0)):
        asked = {one: one.ask() for one in all if number < one.count}
        execution.complete(list(asked.values()))
        for one, run in asked.items():
            one.tell(run, execution)
    for one in all:
        one.conclude()


def _scoring_steps(run: Run) -> int:
    """The episodes that judge a trial are plant steps too."""
    env = run.problem.env(run.train_on).unwrapped
    return len(run.exams["trial"].seeds) * int(env.horizon)
