"""Doing the steps that a folder lacks, and keeping each as it arrives."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from operator import methodcaller

from nc_baselines.bench.isolation import Outcome
from nc_baselines.bench.run import Run
from nc_baselines.bench.store import Store
from nc_baselines.bench.workers import Workers

Progress = Callable[[int, int], None]  # runs done, of all
Task = tuple[Run, str | None]  # a scenario to score, or None to learn


class Execution:
    """`errors` holds the reason for each run that could not be done, by its key."""

    def __init__(self, store: Store, workers: Workers, progress: Progress, total: int) -> None:
        self.store, self.workers, self.progress = store, workers, progress
        self.done, self.total = 0, total
        self.errors: dict[str, str] = {}

    def complete(self, runs: Sequence[Run]) -> None:
        """Runs that learn the same thing, under two names perhaps, share that work."""
        queue: deque[Task] = deque()
        after_learning: dict[str, list[Task]] = {}
        for key, tasks in self._missing(runs).items():
            learns = not self.store.has_learned(tasks[0][0], with_agent=tasks[0][1] is not None)
            after_learning[key] = [task for task in tasks if task[1] is not None]
            queue += [(tasks[0][0], None)] if learns else tasks
        sharing, left = Counter(run.key for run in runs), Counter(run.key for run, _ in queue)
        self._advance(sum(count for key, count in sharing.items() if key not in left))
        running: dict[Future[Outcome], Task] = {}
        while queue or running:
            while queue and len(running) < self.workers.capacity:
                task = queue.popleft()
                running[self._submit(*task)] = task
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run, scenario = running.pop(future)
                if self._keep(run, future) and scenario is None:
                    queue.extendleft(reversed(tasks := after_learning.pop(run.key)))
                    left[run.key] += len(tasks)
                left[run.key] -= 1
                if not left[run.key]:
                    self._advance(sharing[run.key])

    def _missing(self, runs: Sequence[Run]) -> dict[str, list[Task]]:
        files: dict[str, dict[str, Task]] = {}
        for run in runs:
            for scenario, file in run.files.items():
                if not self.store.has_scored(run, scenario):
                    files.setdefault(run.key, {})[file] = (run, scenario)
        missing = {key: list(tasks.values()) for key, tasks in files.items()}
        for run in runs:
            if run.key not in missing and not self.store.has_learned(run, with_agent=False):
                missing[run.key] = [(run, None)]
        return missing

    def _submit(self, run: Run, scenario: str | None) -> Future[Outcome]:
        if scenario is None:
            return self.workers.submit(Run.learn, run)
        return self.workers.submit(methodcaller("score", scenario, self.store.saved(run)), run)

    def _keep(self, run: Run, future: Future[Outcome]) -> bool:
        if future.cancelled():
            raise ConnectionError("The cluster dropped the study: the same command resumes it.")
        lost = future.exception()
        files, error = Outcome(error=f"Its worker failed: {lost!r}") if lost else future.result()
        if error:
            self.errors.setdefault(run.key, error)
        else:
            self.store.keep(files)
        return not error

    def _advance(self, runs: int) -> None:
        self.done += runs
        self.progress(self.done, self.total)
