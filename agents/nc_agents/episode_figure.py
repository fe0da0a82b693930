"""The picture of a recorded episode."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nc_envs.arrays import Array
from nc_envs.plant import Plant
from nc_envs.tracking.render import Response, Trace

MAX_LINES = 12  # a wider signal is drawn as a heat map


class NotebookFigure(Figure):
    """A figure that a notebook shows, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(stream := BytesIO(), format="png")
        return stream.getvalue()


def episode_figure(plant: Plant, trace: Trace, signals: dict[str, Array]) -> Figure:
    signals = {name: values for name, values in signals.items() if values.size}
    size = (11 if signals else 7, max(4.8, 1.3 * len(signals)))
    figure = NotebookFigure(size, layout="constrained")
    sides: Any = figure.subfigures(1, 2, width_ratios=[3, 2]) if signals else [figure]
    Response(sides[0], list(plant.outputs), list(plant.inputs), plant.dt).show(trace)
    if signals:
        panels = sides[1].subplots(len(signals), sharex=True, squeeze=False)[:, 0]
        for axes, (name, values) in zip(panels, signals.items(), strict=True):
            _draw(axes, values, plant.dt)
            axes.set_ylabel(name.replace("_", " "), parse_math=False, fontsize=8)
            axes.tick_params(labelsize=7)
        panels[-1].set_xlabel("time", fontsize=8)
    return figure


def _draw(axes: Axes, values: Array, dt: float) -> None:
    steps, count = values.shape
    if count > MAX_LINES:
        extent = (0, steps * dt, count - 0.5, -0.5)
        image = axes.imshow(values.T, aspect="auto", extent=extent, interpolation="nearest")
        axes.figure.colorbar(image).ax.tick_params(labelsize=7)
    else:
        axes.plot(dt * np.arange(steps), values, linewidth=1, drawstyle="steps-post")
        if count > 1:
            axes.legend([str(i + 1) for i in range(count)], fontsize=6, ncols=6, frameon=False)
