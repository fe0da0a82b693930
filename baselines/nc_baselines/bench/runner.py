"""Running a study: plan its runs, do the missing ones, and write the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nc_baselines.bench.execution import Execution, Progress
from nc_baselines.bench.identity import versions
from nc_baselines.bench.plan import Plan, make_plans
from nc_baselines.bench.records import Index
from nc_baselines.bench.run import Run
from nc_baselines.bench.search import search, searchers
from nc_baselines.bench.store import Store
from nc_baselines.bench.study import Study
from nc_baselines.bench.workers import open_workers
lazy from nc_baselines.bench.results import Results


def run_study(
    studies: Study | Sequence[Study],
    out: str | Path,
    workers: int | None = None,
    progress: Progress = lambda done, total: None,
    scheduler: Any = None,
) -> Results:
    """Run what `out` does not hold yet, and write `episodes.csv` and the report there.

    Args:
        studies: A study, or the parts of one.
        out: The result folder.
        workers: Processes, by default one a core. With 0, runs happen in this process, where a
            debugger can reach them and nothing guards against a hang.
        progress: Is given the runs that are done, and their total.
        scheduler: The address of a Dask scheduler, or a Dask cluster, to use instead of this
            machine's cores.
    """
    plans = make_plans([studies] if isinstance(studies, Study) else studies)
    store, searches = Store(Path(out)), searchers(plans)
    total = len(_runs(plans)) + sum(one.count for one in searches)
    with open_workers(workers, scheduler) as pool, store.locked():
        execution = Execution(store, pool, progress, total)
        search(searches, execution)
        store.keep_index(_index(plans, {}))  # from now on, a report can show what has finished
        try:
            execution.complete(_runs(plans))
        finally:
            if execution.errors:
                store.keep_index(_index(plans, execution.errors))

        results = Results(out)
        results.write()
    return results


def _runs(plans: Sequence[Plan]) -> list[Run]:
    """The yardsticks, then seed by seed, so that a study that is cut short has some of each."""
    contestants = [run for plan in plans for run in plan.contestants()]
    yardsticks = [run for plan in plans if (run := plan.tuned_pid())]
    return [*yardsticks, *sorted(contestants, key=lambda run: run.seed)]


def _index(plans: Sequence[Plan], errors: dict[str, str]) -> Index:
    return Index(problems=[plan.section(errors) for plan in plans], versions=versions())
