"""Yardsticks, the benchmark, its report and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nc_baselines.bench.episodes import evaluate
    from nc_baselines.bench.results import Results
    from nc_baselines.bench.runner import run_study
    from nc_baselines.bench.study import Study

_LAZY = {"evaluate": "episodes", "Results": "results", "run_study": "runner", "Study": "study"}
__all__ = ["Results", "Study", "evaluate", "run_study"]


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"nc_baselines.bench.{_LAZY[name]}"), name)
    raise AttributeError(f"module 'nc_baselines' has no attribute {name!r}")
