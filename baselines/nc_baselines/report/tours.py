"""Pictures of tours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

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
