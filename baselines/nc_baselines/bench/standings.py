"""Rankings, made from the table of episodes and nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nc_baselines.bench.statistics import Estimate, Sample, estimate, improvement, iqm

COLUMNS = ["agent", "iqm", "low", "high", "improvement", "worst", "seeds", "cells", "complete"]
COLUMNS += ["pick", "tied"]


def standings(episodes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each agent in each group of `by`, the best first.

    An agent is `complete` if it ran on every plant and scenario of its group; the others come last.
    The `pick` is the complete agent, oracles aside, that did best on the validation episodes, and
    `tied` marks those whose difference from it lies inside the interval.
    """
    rows = [
        dict(zip(by, key, strict=True)) | row
        for key, group in _groups(episodes, by)
        for row in _ranked(group)
    ]
    return pd.DataFrame(rows, columns=[*by, *COLUMNS])


def compare(episodes: pd.DataFrame, agent: str, other: str) -> dict[str, Any]:
    """The ratio of two agents' interquartile means, where both ran, and its interval."""
    cells = pd.MultiIndex.from_frame(episodes[["plant", "scenario"]])
    masks = [(episodes["agent"] == name).to_numpy() for name in (agent, other)]
    shared = cells.isin(cells[masks[0]]) & cells.isin(cells[masks[1]])
    if not shared.any():
        raise ValueError(f"{agent} and {other} were not both scored on any plant.")
    ours, theirs = (samples(episodes[shared & mask]) for mask in masks)
    first, second = estimate(ours, agent), estimate(theirs, other)
    chance = improvement([one.scores for one in ours], [one.scores for one in theirs])
    return describe(first.over(second), "ratio") | {
        "tied": first.ties(second),
        "improvement": chance,
    }


def against_frozen(episodes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Each adaptive agent's cost over its frozen self's, seed by seed on the same episodes."""
    adaptive = episodes[episodes["frozen_cost"].notna()]
    rows = []
    for key, group in _groups(adaptive, [*by, "agent"]):
        pairs = zip(samples(group), samples(group, "frozen_cost"), strict=True)
        found = estimate([Sample(live.costs, frozen.costs) for live, frozen in pairs])
        rows.append(dict(zip([*by, "agent"], key, strict=True)) | describe(found, "ratio"))
    return pd.DataFrame(rows, columns=[*by, "agent", "ratio", "low", "high"])


def describe(found: Estimate, name: str) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), (found.value, *found.interval()), strict=True))


def samples(rows: pd.DataFrame, column: str = "cost") -> list[Sample]:
    """One agent's rows, as a sample for each plant."""
    keys = [
        pd.factorize(rows[name], sort=True)[0] for name in ("plant", "seed", "scenario", "episode")
    ]
    order = np.lexsort(keys[::-1])
    values = [rows[name].to_numpy(float) for name in (column, "yardstick_cost")]
    found = []
    for part in np.split(order, np.flatnonzero(np.diff(keys[0][order])) + 1):
        shape = [len(np.unique(key[part])) for key in keys[1:]]
        if len(part) != np.prod(shape):
            raise ValueError(f"The runs of {rows['agent'].iloc[0]} repeat or lack some episodes.")
        costs, yardstick = (column[part].reshape(shape) for column in values)
        found.append(Sample(costs, yardstick[0]))
    return found


def _groups(table: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[Any, pd.DataFrame]]:
    needed = ["plant", "agent", "seed", "scenario", "episode", "budget", "oracle"]
    table = table[[name for name in table if name in needed or name.endswith("cost")]]
    return iter(table.groupby(list(by), sort=False) if by else [((), table)] * bool(len(table)))


def _ranked(group: pd.DataFrame) -> list[dict[str, Any]]:
    cells = len(group[["plant", "scenario"]].drop_duplicates())
    rows, estimates, merits = [], {}, {}
    for agent, own in group.groupby("agent", sort=False):
        found = samples(own)
        estimates[agent] = estimate(found, str(agent))
        scores = [one.scores for one in found]
        row = {"agent": agent, **describe(estimates[agent], "iqm")}
        row["improvement"] = improvement(scores, [np.ones_like(table[:1]) for table in scores])
        row["worst"] = max(one.worst for one in found)
        row["seeds"], row["cells"] = min(map(len, scores)), sum(table.shape[1] for table in scores)
        rows.append(row | {"complete": row["cells"] == cells})
        if row["cells"] == cells and not own["oracle"].iloc[0]:
            merits[agent] = _validation(own, row["iqm"])
    pick = min(merits, key=merits.__getitem__, default=None)
    for row in rows:
        row["pick"] = row["agent"] == pick
        rival = row["agent"] in merits and not row["pick"]
        row["tied"] = rival and estimates[row["agent"]].ties(estimates[pick])
    return sorted(rows, key=lambda row: (not row["complete"], row["iqm"]))


def _validation(own: pd.DataFrame, otherwise: float) -> float:
    if own["validation_cost"].isna().any():
        return otherwise
    return iqm(np.concatenate([one.scores.ravel() for one in samples(own, "validation_cost")]))
