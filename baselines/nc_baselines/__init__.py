"""Yardsticks, the benchmark, its report and the command line."""

lazy from nc_baselines.bench.episodes import evaluate
lazy from nc_baselines.bench.results import Results
lazy from nc_baselines.bench.runner import run_study
lazy from nc_baselines.bench.study import Study

__all__ = ["Results", "Study", "evaluate", "run_study"]
