"""Where the steps of runs are done: in this process, on this machine's cores, or on a cluster."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from loky import cpu_count

from nc_baselines.bench.isolation import Outcome, attempt, isolated, stop
from nc_baselines.bench.run import Files, Run
from nc_envs.digest import locate

MAX_WORKERS = 1_024
ON_A_CLUSTER = 512  # steps handed to a scheduler at once, whose workers may not have started yet
Step = Callable[[Run], Files]


class Workers(NamedTuple):
    submit: Callable[[Step, Run], Future[Outcome]]
    capacity: int  # how many steps to keep submitted


def open_workers(count: int | None, scheduler: Any) -> AbstractContextManager[Workers]:
    """`scheduler` is the address of a Dask scheduler, or a Dask cluster object."""
    if count is not None and scheduler is not None:
        raise ValueError("Give workers or a scheduler, not both: a cluster has its own workers.")
    if count is not None and not 0 <= count <= MAX_WORKERS:
        raise ValueError(f"workers must be from 0 to {MAX_WORKERS:,}, not {count}.")
    if scheduler is not None:
        return _cluster(scheduler)
    return _here() if count == 0 else _cores(count or cpu_count())


@contextmanager
def _here() -> Iterator[Workers]:
    def submit(step: Step, run: Run) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(attempt(partial(step, run)))
        return future

    yield Workers(submit, 1)


@contextmanager
def _cores(count: int) -> Iterator[Workers]:
    study, threads = uuid4().hex, ThreadPoolExecutor(count)
    try:
        yield Workers(
            lambda step, run: threads.submit(isolated, study, _packed(step, run), run.timeout),
            2 * count,
        )
    finally:
        stop(study)
        threads.shutdown(cancel_futures=True)


@contextmanager
def _cluster(scheduler: Any) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("A scheduler needs Dask: install the extra `dask`.") from error

    def submit(step: Step, run: Run) -> Future[Outcome]:
        with _by_value(run):
            return executor.submit(isolated, study, _packed(step, run), run.timeout)

    study = uuid4().hex
    with Client(scheduler, set_as_default=False) as client:
        executor = client.get_executor(pure=False)
        try:
            yield Workers(submit, ON_A_CLUSTER)
        finally:
            executor.shutdown(wait=False)
            with suppress(Exception):  # the cluster may be gone
                client.run(stop, study, on_error="ignore")


@contextmanager
def _by_value(run: Run) -> Iterator[None]:
    """Let the user's own modules travel inside the pickle, since a cluster cannot import them."""
    named = {name for part in run.identities for name in part.users if name in sys.modules}
    roots = {name.partition(".")[0] for name in named if locate(name)}
    modules = [sys.modules[root] for root in roots - cloudpickle.list_registry_pickle_by_value()]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _packed(step: Step, run: Run) -> bytes:
    return cloudpickle.dumps(partial(_checked, step, run, run.code))


def _checked(step: Step, run: Run, code: str) -> Files:
    if run.code != code:
        raise RuntimeError("Its worker has another version of Python, nc-envs or a library.")
    return step(run)
