"""What a report holds, whatever it is written as."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from nc_baselines.bench.records import Section
from nc_baselines.bench.results import Results
from nc_baselines.report import charts, details, figures, rankings
from nc_baselines.report.findings import Findings, rows_of
from nc_baselines.report.table import Table
from nc_baselines.report.verdict import verdict
from nc_envs.tsp import Instance
lazy from nc_baselines.report.tours import tour_gallery

MOST_CURVES, MOST_TOURS, MOST_PANELS = 6, 12, 15  # the best agents of a plant; plants in a figure
type Drawing = Callable[[], Figure]


class Contents:
    def __init__(self, results: Results) -> None:
        self.results, self.found = results, Findings(results)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By the names of their files, in the order of reading. An empty one is left out."""
        found = self.found
        tables = {"verdict": verdict(found), "leaderboard": rankings.leaderboard(found)}
        if len(found.plants) > 1:
            tables["plants"] = rankings.plants(found)
        if len(found.scenarios) > 1:
            tables["stresses"] = rankings.stresses(found)
        for make in (rankings.adaptation, rankings.budgets, rankings.price):
            tables[make.__name__] = make(found)
        for name, problem in self.tours.items():
            tables[name] = details.ranking(
                problem, rows_of(self.results.ranking, plant=problem.name)
            )
        tables |= {"errors": rankings.errors(found), "settings": rankings.settings(found)}
        return {name: table for name, table in tables.items() if table.rows}

    @cached_property
    def tours(self) -> dict[str, Section]:
        solved = set(self.results.ranking["plant"])
        problems = [problem for problem in self.found.tours if problem.name in solved]
        return {f"tours-{number}": problem for number, problem in enumerate(problems, 1)}

    def frames(self) -> dict[str, pd.DataFrame]:
        """The tables' numbers."""
        found = self.found
        frames = {"ranking": self.results.ranking, "leaderboard": found.overall}
        frames |= {"plants": found.by_plant}
        frames |= {"stresses": found.by_scenario} if "stresses" in self.tables else {}
        frames |= {"adaptation": found.adaptation, "budgets": found.by_plant_and_budget}
        return {name: frame for name, frame in frames.items() if len(frame)}

    def drawings(self) -> Iterator[tuple[str, Drawing]]:
        if "leaderboard" in self.tables:
            yield "leaderboard", partial(figures.intervals, self.tables["leaderboard"])
        for name in ("plants", "stresses", "adaptation"):
            if name in self.tables:
                yield name, partial(figures.heat_map, self.tables[name])
        if (chart := charts.families(self.found)).lines:
            yield "budgets", partial(figures.panels, [chart])
        problems = [one for one in self.results.problems if one.name in self.found.plants]
        if curves := [
            chart for one in problems[:MOST_PANELS] if (chart := self._curves(one)).lines
        ]:
            yield "learning", partial(figures.panels, curves)
        for name, problem in self.tours.items():
            if problem.points:
                yield name, partial(self._gallery, problem)

    def agents_of(self, problem: Section) -> list[str]:
        """The best first."""
        return [row["agent"] for row in rows_of(self.found.by_plant, plant=problem.name)]

    def _curves(self, problem: Section) -> charts.Chart:
        chart = charts.learning(self.found, problem)
        lines = {line.name: line for line in chart.lines}
        best = [lines[agent] for agent in self.agents_of(problem) if agent in lines]
        return chart._replace(
            title=f"{problem.name}: {chart.title.lower()}", lines=best[:MOST_CURVES]
        )

    def _gallery(self, problem: Section) -> Figure:
        traces = charts.traces(
            self.found, problem, next(iter(details.scenarios_of(self.found, problem)))
        )
        instance = Instance(np.array(problem.points), name=problem.name)
        tours = [(agent, traces[agent].tour) for agent in self.agents_of(problem)[:MOST_TOURS]]
        if not all(0 <= city < instance.cities for _, tour in tours for city in tour):
            raise ValueError(
                f"A tour of {problem.name} is damaged: it names a city that is not there."
            )
        figure = tour_gallery(instance, tours)
        for ax in figure.axes:
            ax.set_frame_on(False)
        return figure
