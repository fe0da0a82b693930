"""The numbers of a report. All are computed from the table of episodes."""

from functools import cached_property
from typing import Any

import pandas as pd

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.bench.results import Results
from nc_baselines.bench.standings import against_frozen, standings

PRICE = {  # times are medians, because a process's first run also compiles
    **dict.fromkeys(("family", "told", "yardstick", "oracle", "pretrained"), "first"),
    **dict.fromkeys(("failed", "yardstick_failed", "steps_used", "train_failures"), "mean"),
    **dict.fromkeys(("trials", "trial_steps", "trial_seconds"), "mean"),
    **dict.fromkeys(("train_cpu_seconds", "action_seconds", "seconds"), "median"),
}


class Findings:
    """Tours are left out of whatever spans plants, since their yardstick is another."""

    def __init__(self, results: Results) -> None:
        self.results, self.episodes = results, results.tracking
        self.tours = [problem for problem in results.problems if problem.points is not None]
        self.plants = list(self.episodes["plant"].unique())
        self.scenarios = list(self.episodes["scenario"].unique())
        self.yardstick = (
            TUNED_PID if set(self.episodes["yardstick"]) <= {TUNED_PID} else "best agent"
        )

    @cached_property
    def overall(self) -> pd.DataFrame:
        plants = self.episodes.groupby("agent")["plant"].nunique().rename("plants")
        return _priced(self.results.leaderboard(), self.episodes).join(plants, on="agent")

    @cached_property
    def by_plant(self) -> pd.DataFrame:
        return _priced(self.results.leaderboard("plant"), self.results.ranked, "plant")

    @cached_property
    def by_scenario(self) -> pd.DataFrame:
        return _priced(self.results.leaderboard("scenario"), self.episodes, "scenario")

    @cached_property
    def by_budget(self) -> pd.DataFrame:
        """In the scenarios and on the plants in which smaller budgets were scored."""
        return _priced(standings(self._budgeted, ["budget"]), self._budgeted, "budget")

    @cached_property
    def by_plant_and_budget(self) -> pd.DataFrame:
        return standings(self._budgeted, ["plant", "budget"])

    @cached_property
    def adaptation(self) -> pd.DataFrame:
        return against_frozen(self.episodes, ["scenario"])

    @cached_property
    def _budgeted(self) -> pd.DataFrame:
        table, keys = self.results.episodes, ["plant", "scenario"]
        smaller = table.loc[~table["ranked"] & table["plant"].isin(self.plants), keys]
        return table.merge(smaller.drop_duplicates(), on=keys)


def rows_of(table: pd.DataFrame, **where: Any) -> list[Any]:
    """The rows that have these values, as dicts."""
    for name, value in where.items():
        table = table[table[name] == value]
    return table.to_dict("records")


def _priced(board: pd.DataFrame, episodes: pd.DataFrame, *by: str) -> pd.DataFrame:
    keys = [*by, "agent"]
    return board.merge(episodes.groupby(keys, as_index=False).agg(PRICE), on=keys)
