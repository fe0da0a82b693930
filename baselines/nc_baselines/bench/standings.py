"""Rankings, made from the table of episodes and nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nc_baselines.bench.statistics import Estimate, Sample, estimate, improvement, iqm
from nc_envs.arrays import Array

AXES = ("agent", "plant", "seed", "scenario", "episode")
VALUES = ("cost", "yardstick_cost", "validation_cost", "frozen_cost", "oracle")
COLUMNS = {"agent": str, **dict.fromkeys(("iqm", "low", "high", "improvement", "worst"), float)}
COLUMNS |= {"seeds": int, "cells": int, "complete": bool, "pick": bool, "tied": bool}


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
    kinds = episodes.dtypes[list(by)].to_dict() | COLUMNS
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def compare(episodes: pd.DataFrame, agent: str, other: str) -> dict[str, Any]:
    """The ratio of two agents' interquartile means, where both ran, and its interval."""
    cells = pd.MultiIndex.from_frame(episodes[["plant", "scenario"]])
    masks = [(episodes["agent"] == name).to_numpy() for name in (agent, other)]
    shared = cells.isin(cells[masks[0]]) & cells.isin(cells[masks[1]])
    if not shared.any():
        raise ValueError(f"{agent} and {other} were not both scored on any plant.")
    ours, theirs = (_samples(_records(episodes[shared & mask])) for mask in masks)
    first, second = estimate(ours, agent), estimate(theirs, other)
    chance = improvement([one.scores for one in ours], [one.scores for one in theirs])
    return _describe(first.over(second), "ratio") | {
        "tied": first.ties(second),
        "improvement": chance,
    }


def against_frozen(episodes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Each adaptive agent's cost over its frozen self's, seed by seed on the same episodes."""
    adaptive = episodes[episodes["frozen_cost"].notna()]
    rows = []
    for key, group in _groups(adaptive, [*by, "agent"]):
        records = _records(group)
        pairs = zip(_samples(records), _samples(records, "frozen_cost"), strict=True)
        found = estimate([Sample(live.costs, frozen.costs) for live, frozen in pairs])
        rows.append(dict(zip([*by, "agent"], key, strict=True)) | _describe(found, "ratio"))
    return pd.DataFrame(rows, columns=[*by, "agent", "ratio", "low", "high"])


def _describe(found: Estimate, name: str) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), (found.value, *found.interval()), strict=True))


def _records(table: pd.DataFrame) -> Array:
    """The rows in the order of the samples' axes, with numbers for names. NumPy slices faster."""
    keys = {name: pd.factorize(table[name], sort=True)[0] for name in AXES}
    records = table[list(VALUES)].assign(**keys).to_records(index=False)
    return np.asarray(records)[np.lexsort([*keys.values()][::-1])]


def _samples(records: Array, column: str = "cost") -> list[Sample]:
    """One agent's records, as a sample for each plant."""
    found = []
    for part in np.split(records, np.flatnonzero(np.diff(records["plant"])) + 1):
        shape = [len(np.unique(part[name])) for name in AXES[2:]]
        if len(part) != np.prod(shape):
            raise ValueError("The results are damaged: a run repeats or lacks some episodes.")
        found.append(Sample(part[column].reshape(shape), part["yardstick_cost"].reshape(shape)[0]))
    return found


def _groups(table: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[Any, pd.DataFrame]]:
    table = table[list(dict.fromkeys([*by, *AXES, *VALUES]))]
    return iter(table.groupby(list(by), sort=False) if by else [((), table)] * bool(len(table)))


def _ranked(group: pd.DataFrame) -> list[dict[str, Any]]:
    cells, records = len(group[["plant", "scenario"]].drop_duplicates()), _records(group)
    owns = np.split(records, np.flatnonzero(np.diff(records["agent"])) + 1)
    by_name = dict(zip(sorted(group["agent"].unique()), owns, strict=True))
    rows, estimates, merits = [], {}, {}
    for agent in group["agent"].unique():
        found = _samples(own := by_name[agent])
        estimates[agent], scores = estimate(found, str(agent)), [one.scores for one in found]
        row = {"agent": agent, **_describe(estimates[agent], "iqm")}
        row["improvement"] = improvement(scores, [np.ones_like(table[:1]) for table in scores])
        row["worst"] = max(one.worst for one in found)
        row["seeds"], row["cells"] = min(map(len, scores)), sum(table.shape[1] for table in scores)
        rows.append(row | {"complete": row["cells"] == cells})
        if row["cells"] == cells and not own["oracle"][0]:
            merits[agent] = _validation(own, row["iqm"])
    pick = min(merits, key=merits.__getitem__, default=None)
    for row in rows:
        row["pick"] = row["agent"] == pick
        rival = row["agent"] in merits and not row["pick"]
        row["tied"] = rival and estimates[row["agent"]].ties(estimates[pick])
    return sorted(rows, key=lambda row: (not row["complete"], row["iqm"]))


def _validation(own: Array, otherwise: float) -> float:
    if np.isnan(own["validation_cost"]).any():
        return otherwise
    return iqm([one.scores for one in _samples(own, "validation_cost")])
