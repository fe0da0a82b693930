"""Testing a model on rows that neither fitting nor selection saw."""

from dataclasses import dataclass, replace

import numpy as np

from nc_agents.identification.logs import Log
from nc_agents.identification.model import Model
from nc_agents.identification.series import WINDOW
from nc_envs.arrays import Array

USELESS = 0.95  # of a constant's error


@dataclass(frozen=True, eq=False)
class Assessment:
    """The test rows, end to end. A prediction is NaN where the output was given to the model."""

    u: Array
    y: Array
    predicted: Array
    linear: Array

    @property
    def errors(self) -> dict[str, Array]:
        """Each output's free-run RMSE: the model's, the linear model's and the best constant's."""
        scored = np.where(np.isnan(self.predicted), np.nan, self.y)
        guesses = {
            "model": self.predicted,
            "linear": self.linear,
            "constant": np.nanmean(scored, 0),
        }
        return {name: np.nanmean((g - scored) ** 2, axis=0) ** 0.5 for name, g in guesses.items()}

    @property
    def useful(self) -> Array:
        """For each output, whether the model clearly beats a constant."""
        return self.errors["model"] < USELESS * self.errors["constant"]


def hold_out(log: Log, share: float) -> tuple[Log, Log]:
    """The log without its last `share` of rows, and those rows."""
    if not 0 < share < 1:
        raise ValueError(f"The share of rows held out must lie between 0 and 1, not {share}.")
    edges = np.cumsum([0, *map(len, log.u)])
    places = (round((1 - share) * edges[-1]) - edges[:-1]).clip(0)

    def side(which: int) -> Log:
        u, y = (
            [
                part
                for a, k in zip(arrays, places, strict=True)
                if len(part := np.split(a, [k])[which])
            ]
            for arrays in (log.u, log.y)
        )
        return replace(log, u=u, y=y)

    return side(0), side(1)


def assess(model: Model, test: Log) -> Assessment:
    """Run freely through each record, given its first fifth of outputs, or 50 if that is fewer."""
    runs = []
    for u, y in zip(test.u, test.y, strict=True):
        given = int(np.clip(len(y) // 5, 1, WINDOW)) + int(np.isnan(y).all(axis=1).argmin())
        pair = np.full((2, *y.shape), np.nan)
        if not np.isnan(y[:given]).all():
            pair[:, given:] = [
                m.simulate(u, y[:given])[given:] for m in (model, model.linear or model)
            ]
        runs.append((u, y, *pair))
    found = Assessment(*map(np.vstack, zip(*runs, strict=True))) if runs else None
    if not found or np.any(np.sum(~np.isnan(found.predicted - found.y), axis=0) < 5):
        raise ValueError("The test rows have too few known outputs. Hold out more of the log.")
    return found
