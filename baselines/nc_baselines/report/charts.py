"""Line charts as data, which the page and the figures each draw."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from nc_baselines.bench.records import Entry, Section, Trace
from nc_baselines.report.findings import Findings, rows_of
from nc_envs.tracking.render import MAX_SHOWN

CURVE_POINTS, SIGNAL_POINTS = 60, 100


class Line(NamedTuple):
    """An "agent" is shown while it is chosen, a "guide" is dashed, and a "value" is any other."""

    name: str
    x: Any
    y: Any
    role: Literal["agent", "guide", "value"] = "agent"


class Chart(NamedTuple):
    title: str
    x: str
    lines: list[Line]
    log: str = ""  # the axes that are logarithmic
    owner: str = ""  # the agent whose chart it is, if it is only one's
    mark: float | None = None  # the time at which the plant changed
    held: bool = False  # each value holds over the interval before it


def families(found: Findings) -> Chart:
    """Each family's best agent at each budget, with the oracles as levels."""
    table = found.by_budget[found.by_budget["complete"]]
    best = table[~table["oracle"]].groupby(["family", "budget"])["iqm"].min()
    lines = [
        Line(str(family), costs.index.get_level_values("budget"), costs, "value")
        for family, costs in best.groupby("family")
    ]
    title = f"Each family's best agent: cost × {found.yardstick}"
    return Chart(title, "plant steps", _with_levels(found, lines, table), "xy")


def budgets(found: Findings, problem: Section) -> Chart:
    table = found.by_plant_and_budget
    own = table[table["plant"] == problem.name].sort_values("budget").groupby("agent")
    lines = [Line(str(agent), rows["budget"], rows["iqm"]) for agent, rows in own]
    return Chart(f"Cost × {found.yardstick}, against budget", "plant steps", lines, "xy")


def learning(found: Findings, problem: Section) -> Chart:
    """The median over seeds. Training episodes explore, so they cost more than scored ones."""
    horizon, lines = problem.task.get("steps in an episode"), []
    if not (isinstance(horizon, int) and horizon):
        raise ValueError(f"The record of {problem.name} is damaged: its episodes have no length.")
    for agent, runs in _ranked_runs(problem).items():
        curves = [np.array(curve).T for run in runs if (curve := found.results.facts(run).curve)]
        if curves and runs[0] is not problem.tuned_pid:
            x = max(curves, key=np.size)[0]
            x = x[:: -(-len(x) // CURVE_POINTS)]
            costs = np.median([np.interp(x, *curve) for curve in curves], axis=0) / -horizon
            lines.append(Line(agent, x, costs))
    return Chart("Cost of training episodes", "plant steps", lines, "y")


def traces(found: Findings, problem: Section, scenario: str) -> dict[str, Trace]:
    """The first test episode of each agent's first seed."""
    firsts = {agent: runs[0] for agent, runs in _ranked_runs(problem).items()}
    scored = {agent: run for agent, run in firsts.items() if scenario in run.files}
    return {agent: found.results.trace(run, scenario) for agent, run in scored.items()}


def responses(problem: Section, traces: dict[str, Trace]) -> Iterator[Chart]:
    longest = max(traces.values(), key=lambda trace: len(trace.reference))
    mark = _mark(problem, longest)
    for kind, names in (("output", problem.outputs), ("input", problem.inputs)):
        for j, name in enumerate(names[:MAX_SHOWN]):
            lines = [_line(problem, agent, getattr(t, kind), j) for agent, t in traces.items()]
            if kind == "output":
                lines.append(_line(problem, "reference", longest.reference, j, "guide"))
            yield Chart(f"{kind.title()} {name}", "time", lines, mark=mark, held=kind == "input")


def adaptations(problem: Section, traces: dict[str, Trace]) -> Iterator[Chart]:
    for agent, trace in traces.items():
        mark = _mark(problem, trace)
        if trace.frozen_output:
            lines = [
                _line(problem, "reference", trace.reference, 0, "guide"),
                _line(problem, "adapting", trace.output, 0, "value"),
                _line(problem, "frozen", trace.frozen_output, 0, "value"),
            ]
            yield Chart(f"{agent} and its frozen self", "time", lines, owner=agent, mark=mark)
        for name, series in trace.signals.items():
            values = np.array(series, ndmin=2)
            every = -(-len(values) // SIGNAL_POINTS)
            x = problem.dt * np.arange(0, len(values), every)
            moving = np.sort(np.argsort(-np.ptp(values, axis=0), kind="stable")[:MAX_SHOWN])
            lines = [Line(str(j + 1), x, values[::every, j], "value") for j in moving]
            yield Chart(f"{agent}: {name}", "time", lines, owner=agent, mark=mark)


def _with_levels(found: Findings, lines: list[Line], table: Any) -> list[Line]:
    if not lines:
        return []
    ends = [table["budget"].min(), table["budget"].max()]
    levels = {found.yardstick: 1.0}
    levels |= {f"{row['agent']} (oracle)": row["iqm"] for row in rows_of(table, oracle=True)[:1]}
    return lines + [Line(name, ends, [cost, cost], "guide") for name, cost in levels.items()]


def _ranked_runs(problem: Section) -> dict[str, list[Entry]]:
    runs: dict[str, list[Entry]] = {}
    largest = problem.budgets
    for run in problem.entries:
        if not run.error and run.steps == largest[run.agent]:
            runs.setdefault(run.agent, []).append(run)
    return runs


def _line(problem: Section, name: str, series: Any, j: int, role: Any = "agent") -> Line:
    y = [row[j] for row in series if len(row) > j]
    return Line(name, problem.dt * np.arange(len(y)), y, role)


def _mark(problem: Section, trace: Trace) -> float | None:
    return problem.dt * trace.change if trace.change >= 0 else None
