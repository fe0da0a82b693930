"""The report: one HTML page that needs nothing else."""

import gzip
import math
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from pydantic_core import to_json

from nc_baselines.bench.layout import TUNED_PID
from nc_baselines.bench.records import Section
from nc_baselines.report import charts, details
from nc_baselines.report.contents import Contents
from nc_baselines.report.findings import rows_of
from nc_baselines.report.table import Table, name_of
from nc_baselines.report.verdict import headline, overall

POOR = 3.0  # times the yardstick: such a response would hide the others, so it starts unchosen


def page(contents: Contents, figures: Mapping[str, bytes]) -> str:
    found = contents.found
    loader = PackageLoader("nc_baselines.report", "")
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {"packed": _packed, "axis": _axis}
    return templates.get_template("page.html").render(
        headline=headline(found),
        overall=overall(found),
        tables=contents.tables,
        families=charts.families(found),
        plants=[
            _plant(contents, one) for one in found.results.problems if one.name in found.plants
        ],
        galleries={n: b64encode(figures.get(f"{n}.svg", b"")).decode() for n in contents.tours},
        **{kind: loader.get_source(templates, f"page.{kind}")[0] for kind in ("css", "js")},
    )


def _plant(contents: Contents, problem: Section) -> dict[str, Any]:
    found = contents.found
    scenarios: list[dict[str, Any]] = []
    for name, rows in details.scenarios_of(found, problem).items():
        traces = charts.traces(found, problem, name)
        scenarios.append(
            {
                "name": name,
                "ranking": details.ranking(problem, rows),
                "metrics": list(details.metrics(problem, rows)),
                "responses": list(charts.responses(problem, traces)),
                "adaptations": list(charts.adaptations(problem, traces)),
            }
        )
    has_pid = bool(problem.tuned_pid and not problem.tuned_pid.error)
    agents = [TUNED_PID] * has_pid + contents.agents_of(problem)
    rows = rows_of(found.by_plant, plant=problem.name)
    picks = [row["agent"] for row in rows if row["pick"]]
    good = [row["agent"] for row in rows if row["iqm"] < POOR]
    traced = {chart.owner for chart in scenarios[0]["adaptations"]}
    chosen = [*agents[:1], *picks, *[agent for agent in good if agent in traced][:1], *good]
    names = {row["agent"]: name_of(row) for row in rows}
    return {
        "problem": problem,
        "names": names,
        "agents": agents,
        "chosen": list(dict.fromkeys(chosen))[:4],
        "scenarios": scenarios,
        "learning": [charts.learning(found, problem), charts.budgets(found, problem)],
    }


def _packed(drawn: Iterable[charts.Chart]) -> str:
    """Charts as gzipped JSON in base 64, which is small, and inert whatever the names are."""
    content = [
        chart._asdict()
        | {"lines": [[line.name, line.role, *_points(line, chart.log)] for line in chart.lines]}
        for chart in drawn
    ]
    return b64encode(gzip.compress(to_json(content, inf_nan_mode="null"), 4, mtime=0)).decode()


@np.errstate(over="ignore")
def _points(line: charts.Line, log: str) -> tuple[list[float], list[float]]:
    y = np.array(line.y, float)
    sizes = np.abs(y[np.isfinite(y) & (y != 0)])
    scale = 1.0 if not sizes.size else sizes.min() if "y" in log else np.ptp(sizes) or sizes[0]
    digits = min(3 - math.floor(math.log10(scale)), 15)
    return np.round(np.array(line.x, float), 9).tolist(), y.round(digits).tolist()


def _axis(table: Table) -> Any:
    """A function from a ratio to its place on the table's bars, in percent."""
    values = [cell.span[1] for row in table.rows for cell in row if cell.span] + [1.0]
    low, high = math.log(max(min(values), 0.1) / 1.3), math.log(min(max(values), 10) * 1.3)
    return lambda value: round(100 * min(max((math.log(value) - low) / (high - low), 0), 1), 1)
