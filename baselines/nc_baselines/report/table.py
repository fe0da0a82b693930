"""The ranking as rows of text, for the terminal and the page alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.bench.results import Results


class Table(NamedTuple):
    plant: str
    scenario: str
    agents: list[str]  # the best first
    header: list[str]
    rows: list[list[str]]


def tables(results: Results) -> Iterator[Table]:
    tours = {problem.name for problem in results.problems if problem.points is not None}
    groups: Any = results.ranking.groupby(["plant", "scenario"], sort=False)
    for (plant, scenario), group in groups:
        repeated = (group["lowest"] < group["highest"]).any()
        rows = [_cells(row, plant in tours, repeated) for row in group.to_dict("records")]
        texts = [[str(rank), *row.values()] for rank, row in enumerate(rows, 1)]
        yield Table(plant, scenario, list(group["agent"]), ["#", *rows[0]], texts)


def _cells(row: dict[str, Any], is_tour: bool, repeated: bool) -> dict[str, str]:
    marks = "".join(f" ({mark})" for mark in ("oracle", "pretrained") if row[mark])
    cells = {"Agent": row["agent"] + marks, "Length" if is_tour else "Cost": _number(row["cost"])}
    if row["yardstick"] == TUNED_PID:
        cells["× tuned PID"] = f"{row['relative']:.2f}"
    elif row["yardstick"]:
        cells[f"Gap to {row['yardstick']}"] = f"{row['relative'] - 1:.1%}"
    if repeated:
        cells["Seeds' range"] = f"{_number(row['lowest'])}–{_number(row['highest'])}"
    cells["Invalid" if is_tour else "Failed"] = f"{row['failed']:.0%}"
    if pd.notna(row.get("outside_data")):
        cells["Outside data"] = f"{row['outside_data']:.1%}"
    cells |= {"Steps": f"{row['steps_used']:,.0f}", "Learning": f"{row['train_seconds']:.1f} s"}
    return cells | ({"A tour": f"{row['seconds']:.2g} s"} if is_tour else {})


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}"
