"""Stepping a large batch on several cores: a range of rows for each plain thread.

The kernels are serial and release the GIL. Numba's own `prange` would hang a forked child.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

lazy from loky import cpu_count

from nc_envs.checks import whole

MAX_THREADS = 256
LEAST_WORK = 8_192  # for a thread, in the cheapest rows: less is done sooner than it wakes


def row_ranges(rows: int, threads: int | None, work: int = 1) -> list[slice]:
    """The rows of each thread. By default a batch gets as many cores as it can keep busy.

    `work` is roughly what a row's step costs, in steps of a difference equation.
    """
    if threads is None:
        busy = rows * work // LEAST_WORK
        threads = min(busy, _cores()) if busy > 1 else 1
    count = min(whole("threads", threads, 1, MAX_THREADS), rows)
    return [slice(*ends) for ends in pairwise(rows * i // count for i in range(count + 1))]


def side_by_side[T](work: Callable[[int, slice], T], ranges: list[slice]) -> list[T]:
    """`work(i, ranges[i])` for each i. The first runs on the calling thread."""
    pool = _pool(os.getpid())
    others = [pool.submit(work, i, ranges[i]) for i in range(1, len(ranges))]
    try:
        return [work(0, ranges[0]), *(other.result() for other in others)]
    except BaseException:
        wait(others)  # so that none still writes to the rows
        raise


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(MAX_THREADS, "nc-envs")


def _cores() -> int:
    return min(cpu_count(), MAX_THREADS)
