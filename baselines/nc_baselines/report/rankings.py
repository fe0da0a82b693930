"""The tables that span plants: the leaderboard, the heat maps and the price."""

from typing import Any

import pandas as pd

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.report.findings import Findings, rows_of
from nc_baselines.report.table import (
    BLANK,
    Cell,
    Table,
    duration,
    interval,
    name_of,
    number,
    ratio,
    shade,
    share,
    some,
)

MARKS = "Bold is the best and its ties, oracles aside; ! marks an agent that failed an episode."


def standing(row: dict[str, Any], rank: int) -> dict[str, Cell | str]:
    """The first cells of a row in any ranking."""
    counts = row.get("complete", True) and not row["oracle"]
    name = Cell(name_of(row), strong=row["pick"] or row["tied"])
    return {"#": str(rank) if counts else BLANK, "Agent": name}


def estimated(row: dict[str, Any], yardstick: str) -> dict[str, Cell | str]:
    value = Cell(ratio(row["iqm"]), span=(row["low"], row["iqm"], row["high"]))
    tie = "best" if row["pick"] else "tie" if row["tied"] else BLANK
    return {f"× {yardstick}": value, "Interval": interval(row), "Result": tie}


def numbered(rows: list[Any]) -> list[tuple[dict[str, Any], int]]:
    """Each row with its rank. An oracle is a reference, and takes no place."""
    places = pd.Series([not row["oracle"] for row in rows], dtype=int).cumsum()
    return list(zip(rows, places, strict=True))


def leaderboard(found: Findings) -> Table:
    rows = [
        standing(row, rank)
        | estimated(row, found.yardstick)
        | {"P(better)": share(row["improvement"]), "Failed": share(row["failed"])}
        | {"Worst": ratio(row["worst"]), "Seeds": str(row["seeds"])}
        | {"Ran on": BLANK if row["complete"] else _coverage(found, row)}
        for row, rank in numbered(rows_of(found.overall))
    ]
    note = (
        f"The interquartile mean of cost over the {found.yardstick}'s, across plants, scenarios "
        "and seeds, with its 95% interval; lower is better. P(better) is the chance that a run "
        f"beats the {found.yardstick}, and Worst the highest ratio in one episode. An oracle is "
        "given the true equations and state. The best is chosen on validation episodes. An agent "
        "that did not run everywhere is not ranked."
    )
    return Table.of("Leaderboard", note, rows, ["Agent", "Result", "Ran on"])


def plants(found: Findings) -> Table:
    note = f"Cost over the {found.yardstick}'s on each plant, across scenarios. {MARKS}"
    return _heat_map(found, "Plant by agent", note, found.by_plant, "plant", found.plants)


def stresses(found: Findings) -> Table:
    note = f"Cost over the {found.yardstick}'s under the same stress, across plants. {MARKS}"
    return _heat_map(found, "Stresses", note, found.by_scenario, "scenario", found.scenarios)


def budgets(found: Findings) -> Table:
    table = found.by_budget[~found.by_budget["oracle"]]
    table = table.assign(budget=table["budget"].map("{:,}".format))
    note = f"Cost over the {found.yardstick}'s after so many steps, in the first scenario. {MARKS}"
    return _heat_map(found, "Budgets", note, table, "budget", list(table["budget"].unique())[::-1])


def adaptation(found: Findings) -> Table:
    cells: dict[str, dict[str, Cell]] = {}
    for row in rows_of(found.adaptation):
        clear = not row["low"] <= 1 <= row["high"] and ratio(row["ratio"]) != ratio(1)
        cell = Cell(ratio(row["ratio"]), strong=clear, colour=shade(row["ratio"] if clear else 1))
        cells.setdefault(row["agent"], {})[row["scenario"]] = cell
    note = (
        "Each adaptive agent's cost over that of its frozen self, which has the same tuning and "
        "meets the same episodes. Below 1, adapting pays. A plain cell is a tie."
    )
    return _grid(found, "Adaptation", note, cells, found.scenarios)


def price(found: Findings) -> Table:
    rows = [
        {
            "Agent": name_of(row),
            "Family": row["family"],
            "Was told": row["told"],
            "Plant steps": f"{row['steps_used']:,.0f}",
            "Learning": duration(row["train_cpu_seconds"]),
            "An action": duration(row["action_seconds"]),
            "Failures while learning": number(row["train_failures"]),
        }
        | ({"Trials": f"{row['trials']:.0f}"} if found.overall["trials"].any() else {})
        | ({"Trials' steps": f"{row['trial_steps']:,.0f}"} if row["trials"] else {})
        | ({"Trials' time": duration(row["trial_seconds"])} if row["trials"] else {})
        for row in rows_of(found.overall)
    ]
    note = (
        "For one run: mean counts, and median processor times. The time of an action is shared "
        "out over the episodes that were played side by side, so a single loop's is longer."
    )
    return Table.of("Price", note, rows, ["Agent", "Family", "Was told"])


def settings(found: Findings) -> Table:
    where: dict[tuple[str, str, str], list[str]] = {}
    for problem in found.results.problems:
        firsts = {run.agent: run for run in reversed(problem.entries) if not run.error}
        for run in reversed(firsts.values()):
            values = found.results.facts(run).settings.items()
            text = ", ".join(f"{name}={value}" for name, value in values if value is not None)
            where.setdefault((run.agent, f"{run.steps:,}", text), []).append(problem.name)
    everywhere = len(found.results.problems)
    rows = [
        {"Agent": agent, "Plants": "all" if len(names) == everywhere else some(names, 20)}
        | {"Budget": budget, "Settings": text or BLANK}
        for (agent, budget, text), names in sorted(where.items())
    ]
    versions = ", ".join(" ".join(pair) for pair in found.results.index.versions.items())
    note = "A setting that is not listed is tuned or chosen by the agent itself."
    return Table.of("Settings", f"{note} {versions}", rows, ["Agent", "Plants", "Settings"])


def errors(found: Findings) -> Table:
    where: dict[tuple[str, str], list[str]] = {}
    for plant, agent, reason in found.results.errors:
        where.setdefault((agent, reason), []).append(plant)
    rows = [
        {"Agent": agent, "Plants": some(names, 20), "Reason": reason}
        for (agent, reason), names in where.items()
    ]
    note = f"These runs are in no figure. Without the {TUNED_PID}, the best run is the yardstick."
    return Table.of("What could not run", note, rows, ["Agent", "Plants", "Reason"])


def _coverage(found: Findings, row: dict[str, Any]) -> str:
    if row["plants"] < len(found.plants):
        return f"{row['plants']} of {len(found.plants)} plants"
    return "fewer scenarios"


def _heat_map(
    found: Findings, title: str, note: str, table: pd.DataFrame, across: str, columns: list[str]
) -> Table:
    cells: dict[str, dict[str, Cell]] = {}
    for row in rows_of(table[table[across].isin(columns)]):
        text = ratio(row["iqm"]) + " !" * (row["failed"] > 0)
        text = text if row["complete"] else f"({text})"
        cell = Cell(text, row["pick"] or row["tied"], shade(row["iqm"]))
        cells.setdefault(row["agent"], {})[row[across]] = cell
    note += " Brackets mark an agent that did not run everywhere." * (not table["complete"].all())
    return _grid(found, title, note, cells, columns)


def _grid(
    found: Findings, title: str, note: str, cells: dict[str, dict[str, Cell]], columns: list[str]
) -> Table:
    """Agents in the leaderboard's order. Users name the columns, so one may be called Agent."""
    rows = [
        [Cell(name_of(row)), *(cells[row["agent"]].get(name, Cell(BLANK)) for name in columns)]
        for row in rows_of(found.overall)
        if row["agent"] in cells
    ]
    return Table(title, note, ["Agent", *columns], rows, frozenset([0]))
