"""The tables of one plant in one scenario."""

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from nc_baselines.bench.metrics import RECOVERED, SETTLED, column
from nc_baselines.bench.records import Section
from nc_baselines.report.findings import Findings, rows_of
from nc_baselines.report.rankings import estimated, numbered, standing
from nc_baselines.report.table import BLANK, Cell, Table, duration, name_of, number, share
from nc_envs.tracking.render import MAX_SHOWN

METRICS = (
    "Means over the episodes that did not fail, in the plant's units of signal and time. Rise is "
    f"from 10 to 90% of a step, settling to {SETTLED:.0%} of it, and recovery to {RECOVERED:.0%} "
    "of the range after the first load, fault or drift. Times leave out the responses that never "
    "got there, whose share stands beside them."
)


def scenarios_of(found: Findings, problem: Section) -> dict[str, list[Any]]:
    """The ranking's rows in each scenario."""
    rows: dict[str, list[Any]] = {}
    for row in rows_of(found.results.ranking, plant=problem.name):
        rows.setdefault(row["scenario"], []).append(row)
    return rows


def ranking(problem: Section, rows: list[Any]) -> Table:
    cells = _controller if problem.points is None else _tour
    table = [standing(row, rank) | cells(row) for row, rank in numbered(rows)]
    title = problem.name + f", {rows[0]['scenario']}" * (problem.points is None)
    return Table.of(title, "", table, ["Agent", "Result"])


def metrics(problem: Section, rows: list[Any]) -> Iterator[Table]:
    """A table for each output, with the input of the same number."""
    pairs = zip_longest(problem.outputs[:MAX_SHOWN], problem.inputs[:MAX_SHOWN])
    for channel, (output, given) in enumerate(pairs):
        names = [f"output {output}"] * bool(output) + [f"input {given}"] * bool(given)
        table = [{"Agent": name_of(row)} | _metrics(row, channel) for row in rows]
        if column("iae", channel) in rows[0] or column("variation", channel) in rows[0]:
            yield Table.of(f"Metrics of {' and '.join(names)}", METRICS, table, ["Agent"])


def _controller(row: dict[str, Any]) -> dict[str, Cell | str]:
    return (
        {"Cost": number(row["cost"])}
        | estimated(row, row["yardstick"])
        | {"Failed": share(row["failed"]), "Frozen": number(row["frozen_cost"])}
        | {"Outside data": share(row.get("outside_data", math.nan))}
        | _learning(row)
    )


def _tour(row: dict[str, Any]) -> dict[str, Cell | str]:
    low, gap, high = (f"{max(row[name] - 1, 0):.1%}" for name in ("low", "iqm", "high"))
    return {
        "Length": number(row["cost"]),
        f"Gap to {row['yardstick']}": gap,
        "Interval": f"{low} to {high}" if low != high else BLANK,
        "Invalid": share(row["failed"]),
        **_learning(row),
        "A tour": duration(row["seconds"]),
    }


def _learning(row: dict[str, Any]) -> dict[str, str]:
    seconds = duration(row["train_cpu_seconds"]) if row["train_cpu_seconds"] >= 0.001 else BLANK
    return {"Steps": f"{row['steps_used']:,.0f}", "Learning": seconds}


def _metrics(row: dict[str, Any], channel: int) -> dict[str, str]:
    def value(metric: str) -> float:
        return row.get(column(metric, channel), math.nan)

    def time(metric: str, never: float, words: str) -> str:
        return (
            words
            if never == 1
            else number(value(metric)) + f" ({share(never)} never)" * (never > 0)
        )

    return {
        **{name.upper(): number(value(name)) for name in ("iae", "ise", "itae")},
        "Overshoot": share(value("overshoot") / 100),
        "Rise": number(value("rise")),
        "Settling": time("settling", value("unsettled"), "did not settle"),
        "Offset": number(value("offset")),
        "Recovery": time("recovery", value("unrecovered"), "did not recover"),
        "Input variation": number(value("variation")),
        "Input at a limit": share(value("saturated")),
        "Safety limit left": share(value("violated")),
    }
