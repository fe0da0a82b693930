"""A result folder, read back: every scored episode, and the rankings."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nc_baselines.bench import standings
from nc_baselines.bench.gathering import episode_table, measured
from nc_baselines.bench.layout import FACTS, INDEX, RUNS, trace_file
from nc_baselines.bench.records import Entry, Facts, Index, Scores, Trace, read
lazy from nc_baselines.report.outputs import publish, write_all

UNFINISHED = "It has not finished: the same command resumes it."


class Results:
    """The results of the last study that ran in `folder`, as far as it has come."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / INDEX).is_file():
            raise FileNotFoundError(f"{folder} holds no results: there is no {INDEX} in it.")
        self.index = read(Index, self.folder / INDEX)
        self.problems, self._runs = self.index.problems, self.folder / RUNS
        self._boards: dict[tuple[str, ...], pd.DataFrame] = {}
        for problem in self.problems:
            for run in problem.entries:
                files = [f"{run.key}/{FACTS}", *run.files.values()]
                if not (run.error or all((self._runs / file).exists() for file in files)):
                    run.error = UNFINISHED

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each scored episode, beside the yardstick's cost on the same episode."""
        return episode_table(self.problems, self.facts, self.scores)

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The episodes of each agent's largest budget."""
        return self.episodes[self.episodes["ranked"]]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each plant, scenario and agent, the cheapest first, with its mean metrics."""
        keys, episodes = ["plant", "scenario", "agent"], self.ranked
        groups = episodes.groupby(keys)
        by_seed = episodes.groupby([*keys, "seed"])["cost"].mean().groupby(keys)
        parts = [
            groups[["yardstick", "oracle", "pretrained"]].first(),
            by_seed.agg(lowest="min", highest="max"),
            groups[measured(episodes)].mean(),
        ]
        table = standings.standings(episodes, keys[:2]).join(pd.concat(parts, axis=1), on=keys)
        relative = (table["cost"] / table["yardstick_cost"]).rename("relative")
        return table.drop(columns=["cells", "complete"]).join(relative)

    def leaderboard(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """The interquartile mean of relative cost, over all plants that have a tracking task.

        `by` is "plant" or "scenario", for a ranking within each.
        """
        by = (by,) if isinstance(by, str) else tuple(by)
        if by not in self._boards:
            episodes = self.ranked if "plant" in by else self.tracking
            self._boards[by] = standings.standings(episodes, by)
        return self._boards[by].copy()

    def compare(self, agent: str, other: str) -> dict[str, Any]:
        """The `ratio` of two agents' costs where both ran, its `low` and `high`, whether they are
        `tied`, and the probability of `improvement` by the first."""
        return standings.compare(self.ranked, agent, other)

    @cached_property
    def tracking(self) -> pd.DataFrame:
        """The ranked episodes that are not tours."""
        names = [problem.name for problem in self.problems if problem.points is None]
        return self.ranked[self.ranked["plant"].isin(names)]

    @cached_property
    def errors(self) -> list[tuple[str, str, str]]:
        """The plant, the agent and the reason, for what could not be run."""
        found = [
            (problem.name, run.agent, run.error)
            for problem in self.problems
            for run in problem.entries
            if run.error
        ]
        return list(dict.fromkeys(found))

    def facts(self, run: Entry) -> Facts:
        return read(Facts, self._runs / run.key / FACTS)

    def scores(self, run: Entry, scenario: str) -> Scores:
        return read(Scores, self._runs / run.files[scenario])

    def trace(self, run: Entry, scenario: str) -> Trace:
        file = run.files[scenario]
        return read(Trace, self._runs / (file if self.index.format == 1 else trace_file(file)))

    def write(self) -> None:
        """Write `episodes.csv`, `ranking.csv`, `report.html` and the folder `summary`."""
        write_all(self)

    def publish(self, folder: str | Path, pdf: bool = False) -> None:
        """Write only the summary's small tables and figures, into `folder`."""
        publish(self, Path(folder), "pdf" if pdf else "svg")
