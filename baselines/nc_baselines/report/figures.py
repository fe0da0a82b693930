"""Vector figures for a paper, drawn from the report's tables and charts."""

import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from nc_baselines.report.charts import Chart
from nc_baselines.report.table import BLANK, Table

STYLE: Any = {
    "text.parse_math": False,  # a name is not a formula
    "svg.fonttype": "none",
    "svg.hashsalt": "nc-envs",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
STRONG, WEAK, GUIDE = "#1c64b0", "#6b7785", "#444444"
ROW, LONGEST = 0.22, 36  # inches; characters of a name


def rendered(draw: Callable[[], Figure], kind: str = "svg") -> bytes:
    """The same figure always gives the same bytes."""
    with rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw SVG text
        undated = {"Date" if kind == "svg" else "CreationDate": None}
        draw().savefig(stream := BytesIO(), format=kind, metadata=undated, bbox_inches="tight")
    return stream.getvalue()


def intervals(table: Table) -> Figure:
    """A ranking's ratios, each with its interval."""
    names = [row[table.header.index("Agent")] for row in table.rows]
    place = next(i for i, cell in enumerate(table.rows[0]) if cell.span)
    low, value, high = np.array([row[place].span for row in table.rows]).T
    partial = [table.header[-1] == "Ran on" and row[-1].text != BLANK for row in table.rows]
    labels = [
        name.text + " (not everywhere)" * some for name, some in zip(names, partial, strict=True)
    ]
    figure, ax = _rows(4.5, labels)
    colours = [STRONG if name.strong else WEAK for name in names]
    ax.axvline(1, color=GUIDE, linestyle="--", linewidth=0.8)
    ax.hlines(range(len(names)), low, high, colours)
    ax.scatter(value, range(len(names)), 18, colours, zorder=3)
    ax.set(xscale="log", xlabel=f"cost {table.header[place]}")
    ax.set_xlim(min(value.min(), 1) / 1.5, max(value.max(), 1) * 1.5)
    ax.grid(axis="y", color="#eeeeee")
    _plain_log(ax.xaxis)
    return figure


def heat_map(table: Table) -> Figure:
    figure, ax = _rows(0.7 * len(table.header[1:]), [row[0].text for row in table.rows])
    cells = [row[1:] for row in table.rows]
    colours = [[to_rgb(cell.colour or "white") for cell in row] for row in cells]
    edges = [np.arange(count + 1) - 0.5 for count in (len(cells[0]), len(cells))]
    ax.pcolormesh(*edges, np.array(colours), ec="white")
    for i, row in enumerate(cells):
        for j, cell in enumerate(row):
            weight = "bold" if cell.strong else "normal"
            ax.text(
                j, i, cell.text, ha="center", va="center", size=8, weight=weight, in_layout=False
            )
    ax.set_xticks(range(len(cells[0])), map(_short, table.header[1:]), rotation=30, ha="left")
    ax.tick_params(length=0, labelbottom=False, labeltop=True)
    ax.set(frame_on=False, xlim=(-0.5, len(cells[0]) - 0.5))
    return figure


def panels(charts: Sequence[Chart]) -> Figure:
    columns = min(len(charts), 3)
    rows = -(-len(charts) // columns)
    figure = Figure(figsize=(4.6 * columns, 3.4 * rows))
    figure.subplots_adjust(0, 0, 1, 1, wspace=0.6, hspace=0.35)
    for place, chart in enumerate(charts, 1):
        _draw(figure.add_subplot(rows, columns, place), chart)
    return figure


def _draw(ax: Axes, chart: Chart) -> None:
    dashes, drawn = iter(["--", ":"] * len(chart.lines)), []
    for line in chart.lines:
        style: Any = {"marker": "o" if len(line.x) < 10 else "", "markersize": 4}
        style = {"color": GUIDE, "linestyle": next(dashes)} if line.role == "guide" else style
        drawn += ax.plot(line.x, line.y, linewidth=1.3, **style)
    ax.set(title=_short(chart.title, 60), xlabel=chart.x)
    for name in chart.log:
        ax.set(**{f"{name}scale": "log"})
        _plain_log(getattr(ax, f"{name}axis"))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    names = [" " + _short(line.name, 24) for line in chart.lines]  # a leading _ would hide one
    ax.legend(drawn, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handletextpad=0.3)


def _rows(width: float, names: list[str]) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, ROW * len(names)))
    ax = figure.add_axes((0, 0, 1, 1), ylim=(len(names) - 0.5, -0.5))
    ax.set_yticks(range(len(names)), map(_short, names))
    return figure, ax


def _plain_log(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def _short(text: str, most: int = LONGEST) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
