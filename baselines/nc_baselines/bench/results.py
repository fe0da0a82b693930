"""A result folder, read back: every scored episode, and the ranking."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nc_baselines.bench.run import read_json
from nc_envs.files import write_whole

INDEX, OUTPUTS = "study.json", ("episodes.csv", "ranking.csv", "report.html")
COLUMNS = ["plant", "agent", "seed", "scenario", "episode", "cost", "failed", "steps_used"]
COLUMNS += ["yardstick_cost", "yardstick", "train_seconds", "seconds", "oracle", "pretrained"]
TUNED_PID, OPTIMUM, BEST_FOUND = "tuned PID", "proven optimum", "best tour found"


class Results:
    """The results of the last study that ran in `folder`."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / INDEX).is_file():
            raise FileNotFoundError(f"{folder} holds no results: there is no {INDEX} in it.")
        self.problems: list[dict[str, Any]] = read_json(self.folder / INDEX)["problems"]

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each scored episode, beside the yardstick's cost on the same episode."""
        rows = [row for problem in self.problems for row in self._rows(problem)]
        return pd.DataFrame(rows, columns=list(dict.fromkeys([*COLUMNS, *_extras(rows)])))

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each plant, scenario and agent, the cheapest first."""
        keys, episodes = ["plant", "scenario", "agent"], self.episodes
        means = ["cost", "yardstick_cost", "failed", "steps_used", "train_seconds", "seconds"]
        means += [name for name in ("outside_data",) if name in episodes]
        firsts = dict.fromkeys(("yardstick", "oracle", "pretrained"), "first")
        table = episodes.groupby(keys, sort=False).agg(dict.fromkeys(means, "mean") | firsts)
        by_seed = episodes.groupby([*keys, "seed"])["cost"].mean().groupby(keys)
        table = table.join(by_seed.agg(lowest="min", highest="max")).reset_index()
        table["relative"] = table["cost"] / table["yardstick_cost"]
        table["group"] = table.groupby(keys[:2], sort=False).ngroup()
        return table.sort_values(["group", "cost"], kind="stable").drop(columns="group")

    @cached_property
    def errors(self) -> list[tuple[str, str, str]]:
        """The plant, the agent and the reason, for what could not be run."""
        found = [
            (problem["name"], run["agent"], run["error"])
            for problem in self.problems
            for run in filter(None, [problem["tuned_pid"], *problem["runs"]])
            if run["error"]
        ]
        return list(dict.fromkeys(found))

    def scores(self, run: dict[str, Any], scenario: str) -> dict[str, Any]:
        return read_json(self.folder / "runs" / run["files"][scenario])

    def write(self) -> None:
        """Write `episodes.csv`, `ranking.csv` and `report.html`."""
        from nc_baselines.report.page import page

        texts = (_csv(self.episodes), _csv(self.ranking), page(self))
        for name, text in zip(OUTPUTS, texts, strict=True):
            write_whole(self.folder / name, text.encode())

    def _rows(self, problem: dict[str, Any]) -> list[dict[str, Any]]:
        rows = [row for run in problem["runs"] for row in self._rows_of(run)]
        yardsticks: dict[tuple[str, int], tuple[float, str]] = {}
        for row in self._rows_of(problem["tuned_pid"]):
            yardsticks[row["scenario"], row["episode"]] = row["cost"], TUNED_PID
        tours = [row for row in rows if "tour" in row and not row["failed"]]
        for row in sorted(tours, key=lambda row: (row["proven"], -row["cost"])):
            kind = OPTIMUM if row["proven"] else BEST_FOUND
            yardsticks[row["scenario"], row["episode"]] = row["cost"], kind
        for row in rows:
            cost, kind = yardsticks.get((row["scenario"], row["episode"]), (np.nan, ""))
            row |= {"plant": problem["name"], "yardstick_cost": cost, "yardstick": kind}
        return rows

    def _rows_of(self, run: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
        if run is None or run["error"]:
            return
        facts = read_json(self.folder / "runs" / run["key"] / "run.json")
        shared = {
            name: facts[name] for name in ("steps_used", "train_seconds", "oracle", "pretrained")
        }
        shared |= {"agent": run["agent"], "seed": run["seed"]}
        for scenario in run["files"]:
            for episode, row in enumerate(self.scores(run, scenario)["rows"]):
                yield row | shared | {"scenario": scenario, "episode": episode}


def _extras(rows: list[dict[str, Any]]) -> list[str]:
    return ["outside_data"] if any("outside_data" in row for row in rows) else []


def _csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe before it."""
    names = table[["plant", "agent", "scenario"]].astype(str)
    return table.assign(**names.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)).to_csv(index=False)
