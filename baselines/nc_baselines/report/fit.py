"""The picture of an identified model on its test rows: fit, residuals and inputs."""

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from nc_agents.identification.assessment import Assessment
from nc_agents.identification.model import Model

MOST_POINTS = 20_000


@rc_context({"text.parse_math": False})  # a column's name is not a formula
def fit_figure(model: Model, test: Assessment) -> Figure:
    """For each output its free run and residuals, and below them each input."""
    outputs, inputs, errors = model.outputs.names, model.inputs.names, test.errors
    heights = [2, 1] * len(outputs) + [0.8] * len(inputs)
    figure = Figure(figsize=(10, 0.8 + 1.4 * sum(heights)), layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    shown = slice(None, None, -(-len(test.y) // MOST_POINTS))
    t = (np.arange(len(test.y)) * model.dt)[shown]
    runs = [(model.kind, test.predicted, errors["model"], "tab:blue")]
    if model.linear and model.linear.simulator is not model.simulator:
        runs.insert(
            0, (f"linear ({model.linear.kind})", test.linear, errors["linear"], "tab:orange")
        )
    for i, name in enumerate(outputs):
        fit, residual, y = axes[2 * i], axes[2 * i + 1], test.y[shown, i]
        fit.plot(t, y, ".-", color="0.35", linewidth=0.8, markersize=2, label="measured")
        for label, run, error, colour in runs:
            fit.plot(t, run[shown, i], color=colour, label=f"{label}: RMSE {error[i]:.3g}")
            residual.plot(t, y - run[shown, i], color=colour, linewidth=1)
        fit.set_ylabel(name)
        fit.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        residual.axhline(0, color="0.35", linewidth=0.8)
        residual.set_ylabel("residual")
    for ax, name, u in zip(axes[2 * len(outputs) :], inputs, test.u[shown].T, strict=True):
        ax.step(t, u, where="post", color="0.35", linewidth=1)
        ax.set_ylabel(name)
    axes[-1].set_xlabel("time in the test rows")
    figure.suptitle("Free run on rows that neither fitting nor selection saw")
    return figure
