"""Drawing cities and tours."""

import numpy as np
from matplotlib.axes import Axes

from nc_envs.arrays import Array, Record
from nc_envs.tsp.instance import Instance
from nc_envs.window import Window

ROUTE, CITY, FAULT = "#2a6fbb", "#333333", "#d62728"


def places(instance: Instance) -> Array:
    """Where to draw the cities. Those of a bare matrix stand on a circle, in their order."""
    if len(instance.plane):
        return instance.plane
    angles = np.linspace(0.0, 2.0 * np.pi, instance.cities, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def draw_cities(ax: Axes, instance: Instance) -> None:
    size = np.clip(40.0 / instance.cities**0.5, 0.4, 5.0)
    ax.plot(*places(instance).T, "o", color=CITY, markersize=size, markeredgewidth=0, zorder=3)
    ax.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[])


def line_width(instance: Instance) -> float:
    return float(np.clip(14.0 / instance.cities**0.5, 0.3, 1.6))


class TourWindow(Window):
    """The tour so far, with a ring around the current city."""

    def __init__(self, human: bool) -> None:
        super().__init__(human, size=(4.8, 4.8))
        self.ax = self.figure.add_subplot()
        self._places = np.empty((0, 2))

    def draw(self, instance: Instance, path: Array, row: Record) -> None:
        if not np.array_equal(self._places, places(instance)):
            self._begin(instance)
        closed = np.append(path, path[:1]) if len(path) == instance.cities else path
        self.route.set_data(*self._places[closed].T)
        self.here.set_data(*self._places[path[-1:]].T)
        outcome = "revisit" if row["revisit"] else f"length {row['length']:,.8g}"
        self.ax.title.set_text(f"{len(path):,} of {instance.cities:,} cities, {outcome}")

    def _begin(self, instance: Instance) -> None:
        self._places = places(instance)
        self.ax.clear()
        draw_cities(self.ax, instance)
        (self.route,) = self.ax.plot([], color=ROUTE, lw=line_width(instance), animated=True)
        (self.here,) = self.ax.plot([], "o", color=FAULT, fillstyle="none", ms=11, animated=True)
        self.ax.set_title("", animated=True, y=1.0)
        self.figure.set_layout_engine("none")
        self.ax.set_position((0.02, 0.02, 0.96, 0.9))
        self.redraw()
