"""Yardsticks, the benchmark, its report and the command line."""

from typing import TYPE_CHECKING

from nc_envs.lazy import lazy

if TYPE_CHECKING:
    from nc_baselines.bench.episodes import evaluate
    from nc_baselines.bench.results import Results
    from nc_baselines.bench.runner import run_study
    from nc_baselines.bench.study import Study

_LAZY = {"evaluate": "episodes", "Results": "results", "run_study": "runner", "Study": "study"}
__all__ = ["Results", "Study", "evaluate", "run_study"]
__getattr__ = lazy(__name__, {name: f"bench.{module}" for name, module in _LAZY.items()})
