"""Pictures of a tracking episode: the response, and the plant's sketch against its target."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import FigureBase

from nc_envs.arrays import Array
from nc_envs.plant import Plant
from nc_envs.tracking.layout import SIGNALS
from nc_envs.window import Window

Trace = Mapping[str, Any]  # the `output`, `reference` and `input` of each step's info
STYLES: dict[str, dict[str, Any]] = {
    "reference": {"color": "#444444", "linestyle": "--", "linewidth": 1.0},
    "output": {"color": "#1c64b0", "linewidth": 1.5},
    "input": {"color": "#c8601a", "linewidth": 1.0, "drawstyle": "steps-pre"},
}
MAX_SHOWN = 6  # outputs, and inputs


class Response:
    """Each output with its reference, and each input, against time."""

    def __init__(
        self, figure: FigureBase, outputs: Sequence[str], inputs: Sequence[str], dt: float
    ) -> None:
        self.dt = dt
        names = {"output": list(outputs)[:MAX_SHOWN], "input": list(inputs)[:MAX_SHOWN]}
        cells = [[f"{kind} {j}" for j in range(len(names[kind]))] for kind in names]
        rows = max(map(len, cells))
        beside = np.transpose([column + ["."] * (rows - len(column)) for column in cells])
        mosaic: Any = [[cell] for cell in cells[0] + cells[1]] if rows <= 2 else beside.tolist()
        self.axes = figure.subplot_mosaic(mosaic, sharex=True)
        self.lines = {}
        for kind, style in STYLES.items():
            panel = "input" if kind == "input" else "output"
            for j, name in enumerate(names[panel]):
                axes = self.axes[f"{panel} {j}"]
                (self.lines[kind, j],) = axes.plot([], [], **style)
                axes.set_ylabel(name.replace("_", " "), parse_math=False, fontsize=8)
                axes.tick_params(labelsize=7)
        for cell in set(mosaic[-1]) - {"."}:
            self.axes[cell].set_xlabel("time", fontsize=8)

    def show(self, trace: Trace, fit: bool = True) -> None:
        signals = {kind: np.asarray(trace[kind]) for kind in SIGNALS}
        for (kind, j), line in self.lines.items():
            line.set_data(self.dt * np.arange(len(signals[kind])), signals[kind][:, j])
        for axes in self.axes.values() if fit else ():
            axes.relim()
            axes.autoscale_view()


class LiveView:
    """An episode so far."""

    def __init__(self, plant: Plant, human: bool) -> None:
        self.plant = plant
        self.window = Window(human, size=(9.6 if plant.sketch else 6.4, 4.8))
        figure: Any = self.window.figure
        self.poses = {}
        if plant.sketch:
            scene, figure = figure.subfigures(1, 2, width_ratios=[2, 3])
            axes = scene.add_subplot(xlim=(-1, 1), ylim=(-1, 1), aspect=1, xticks=[], yticks=[])
            for kind, label, width in (("reference", "target", 2), ("output", "plant", 4)):
                style = STYLES[kind] | {"linewidth": width, "label": label}
                (self.poses[kind],) = axes.plot([], [], **style)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False)
        self.response = Response(figure, list(plant.outputs), list(plant.inputs), plant.dt)
        for kind, ranges in (("output", plant.outputs), ("input", plant.inputs)):
            for j, (low, high) in enumerate(list(ranges.values())[:MAX_SHOWN]):
                margin = (high - low) * (0.3 if kind == "output" else 0.05)
                limits = {
                    "xlim": (0, plant.horizon * plant.dt),
                    "ylim": (low - margin, high + margin),
                }
                self.response.axes[f"{kind} {j}"].set(**limits)
        for line in (*self.poses.values(), *self.response.lines.values()):
            line.set_animated(True)

    def frame(self, trace: Trace) -> Array:
        self._update(trace)
        return self.window.frame()

    def show(self, trace: Trace) -> None:
        self._update(trace)
        self.window.show()

    def close(self) -> None:
        self.window.close()

    def _update(self, trace: Trace) -> None:
        self.response.show(trace, fit=False)
        for kind, line in self.poses.items():
            line.set_data(*self.plant.sketch(trace[kind][-1]).T)  # type: ignore[misc]
