"""Pictures of tours, and of a Hopfield network on its way to one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from nc_agents.tsp.hopfield import Trace
from nc_envs.tsp.instance import Instance
from nc_envs.tsp.render import FAULT, ROUTE, draw_cities, line_width, places


def draw_tour(ax: Axes, instance: Instance, tour: Any) -> None:
    """Draw the cities and the tour. An invalid one is dashed, with a cross on each missed city."""
    tour, points, valid = np.asarray(tour, int), places(instance), instance.is_tour(tour)
    draw_cities(ax, instance)
    route = points[np.append(tour, tour[:1])].T
    ax.plot(*route, "-" if valid else "--", color=ROUTE, linewidth=line_width(instance))
    ax.plot(*np.delete(points, tour, axis=0).T, "x", color=FAULT, zorder=4)
    if not len(instance.plane):
        ax.set_xlabel("no coordinates: cities on a circle", fontsize="x-small")


def tour_gallery(instance: Instance, tours: Sequence[tuple[str, Any]]) -> Figure:
    """A panel for each (title, tour)."""
    rows = int(len(tours) ** 0.5)
    columns = -(-len(tours) // rows)
    side = 3.4 if instance.cities <= 1_000 else 7.0
    figure = Figure(figsize=(side * columns, side * rows), layout="constrained")
    figure.suptitle(f"{instance.name}, {instance.cities:,} cities", parse_math=False)
    for place, (title, tour) in enumerate(tours, 1):
        ax = figure.add_subplot(rows, columns, place)
        draw_tour(ax, instance, tour)
        ax.set_title(title, fontsize="medium", parse_math=False)
    return figure


def plot_trace(instance: Instance, trace: Trace) -> Figure:
    """A Hopfield network's energy over the run, with its last activity and tour."""
    figure, show = _trace_figure(instance, trace)
    show(len(trace.steps) - 1)
    return figure


def animate_trace(instance: Instance, trace: Trace) -> FuncAnimation:
    """The same in motion. Write it with `.save("run.gif", writer="pillow")`."""
    figure, show = _trace_figure(instance, trace)
    show(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    return FuncAnimation(figure, show, frames=range(1, len(trace.steps), 2), interval=120)


def _trace_figure(instance: Instance, trace: Trace) -> tuple[Figure, Callable[[int], Any]]:
    figure = Figure(figsize=(9.6, 3.2), dpi=90, layout="constrained")
    energy, activity, route = figure.subplots(1, 3)
    energy.plot(trace.steps, trace.energy, color=ROUTE)
    energy.set(title="Energy", xlabel="step")
    (now,) = energy.plot([], "o", color=FAULT)
    image = activity.imshow(trace.activity[0], cmap="Blues", norm=PowerNorm(0.5, 0.0, 1.0))
    activity.set(title="Activity", xlabel="stop", ylabel="city")
    draw_cities(route, instance)
    route.set_title("Mean place of each stop")
    (line,) = route.plot([], color=ROUTE, linewidth=line_width(instance))

    def show(frame: int) -> None:
        v = trace.activity[frame]
        now.set_data(trace.steps[[frame]], trace.energy[[frame]])
        image.set_data(v)
        shares = (v + 1e-12) / (v + 1e-12).sum(axis=0)
        stops = shares.T @ places(instance)
        line.set_data(*np.vstack([stops, stops[:1]]).T)

    return figure, show
