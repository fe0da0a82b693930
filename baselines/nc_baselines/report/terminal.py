"""The report's gist, for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from nc_baselines.bench.layout import PAGE
from nc_baselines.bench.results import Results
from nc_baselines.report import details, rankings
from nc_baselines.report.findings import Findings
from nc_baselines.report.table import BLANK, Table
from nc_baselines.report.verdict import headline, overall, verdict

MOST_RANKINGS = 6  # with more plants and scenarios than this, the leaderboard stands for them
SAID = ("Use", "Best agent", "Tied with", "Take care")


def show(results: Results) -> None:
    found, console = Findings(results), Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    few = len(found.plants) * len(found.scenarios) <= MOST_RANKINGS
    if not few:
        _print(console, rankings.leaderboard(found))
    for problem in results.problems if few else found.tours:
        for rows in details.scenarios_of(found, problem).values():
            _print(console, details.ranking(problem, rows))
    console.print(f"{headline(found)}. {overall(found)}".strip(), style="bold")
    advice = verdict(found)
    for row in advice.rows:
        plant, *cells = zip(advice.header, (cell.text for cell in row), strict=True)
        said = [f"{name.lower()}: {text}" for name, text in cells if name in SAID and text != BLANK]
        console.print(f"  {plant[1]}, {'; '.join(said)}")
    problems = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    for plant_name, agent, reason in results.errors:
        problems.print(f"{agent} could not run on {plant_name}: {' '.join(reason.split())}")
    console.print(f"Report: {results.folder / PAGE}", soft_wrap=True)


def _print(console: Console, table: Table) -> None:
    columns = (
        Column(name, justify="left" if i in table.words else "right", overflow="fold")
        for i, name in enumerate(table.header)
    )
    shown = RichTable(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in table.rows:
        shown.add_row(*(Text(cell.text, "bold" * cell.strong) for cell in row))
    console.print(table.title, style="bold")
    console.print(shown)
