"""The report: one HTML page that needs nothing else."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from nc_baselines.bench.results import Results
from nc_baselines.report.table import Table, tables
from nc_baselines.report.tours import draw_tour
from nc_envs.tracking.render import MAX_SHOWN, Response
from nc_envs.tsp import Instance

PICTURES = 8  # for a table: its best agents


def page(results: Results) -> str:
    problems = {
        problem.name: problem.model_dump(exclude_none=True) | {"own": problem}
        for problem in results.problems
    }
    sections = [
        (table, problems[table.plant], _pictures(results, problems[table.plant], table))
        for table in tables(results)
    ]
    templates = Environment(loader=PackageLoader("nc_baselines.report", ""), autoescape=True)
    return templates.get_template("page.html").render(sections=sections, errors=results.errors)


def _pictures(results: Results, problem: dict[str, Any], table: Table) -> list[tuple[str, str]]:
    """The first test episode of each agent's first seed."""
    first = {run.agent: run for run in reversed(problem["own"].runs) if not run.error}
    runs = [first[agent] for agent in table.agents[:PICTURES]]
    if (pid := problem["own"].tuned_pid) and not pid.error:
        runs.append(pid)
    if "points" in problem and not problem["points"]:
        return []
    draw = _tour if "points" in problem else _response
    return [
        (run.agent, _svg(draw(problem, dict(results.trace(run, table.scenario))))) for run in runs
    ]


def _response(problem: dict[str, Any], scores: dict[str, Any]) -> Figure:
    channels = min(max(len(problem["outputs"]), len(problem["inputs"])), MAX_SHOWN)
    wide, rows = channels > 2, channels if channels > 2 else 2 * channels
    figure = Figure(figsize=(7.2 if wide else 4.8, 0.6 + rows))
    below = 0.45 / (0.6 + rows)
    figure.subplots_adjust(0.09 if wide else 0.13, below, 0.99, 0.98, wspace=0.25, hspace=0.15)
    Response(figure, problem["outputs"], problem["inputs"], problem["dt"]).show(scores)
    return figure


def _tour(problem: dict[str, Any], scores: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(4.8, 3.6), layout="constrained")
    draw_tour(figure.add_subplot(), Instance(np.array(problem["points"])), scores["tour"])
    return figure


def _svg(figure: Figure) -> str:
    figure.savefig(stream := BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(stream.getvalue()).decode()
