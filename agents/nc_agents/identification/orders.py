"""Cheap first guesses: each input's delay, and the limits within which the outputs stay."""

import numpy as np

from nc_agents.identification.series import Series, taps_for
from nc_agents.identification.structures import regression
from nc_envs.arrays import Array


def delays(series: Series, stretches: Array, order: int, longest: int) -> Array:
    """For each input in turn, the delay at which an ARX model's one-step error is least."""
    found = np.ones(series.u.shape[1], int)

    def error(channel: int, delay: int) -> float:
        trial = np.where(np.arange(len(found)) == channel, delay, found)
        z, y = regression(series, stretches, taps_for(trial, order), order)
        weights = np.linalg.solve(z.T @ z + 1e-9 * np.eye(z.shape[1]), z.T @ y)
        return float(np.log(np.mean((z @ weights - y) ** 2, axis=0) + 1e-16).sum())

    for channel in range(len(found)):
        tried = range(1, min(longest, 60) + 1)
        found[channel] = tried[np.argmin([error(channel, delay) for delay in tried])]
    return found


def limits(series: Series) -> Array:
    """The data's range widened by twice itself, except at an end where an output saturates.

    It saturates where it arrives at its extreme and rests there for 1% of the log.
    """
    ends = np.array([np.nanmin(series.y, axis=0), np.nanmax(series.y, axis=0)])
    wide = ends + np.array([[-2], [2]]) * np.ptp(ends, axis=0)
    for output, y in enumerate(series.y.T):
        levels, counts = np.unique(y[np.argmax(y != y[0]) :], return_counts=True)
        counts = counts[~np.isnan(levels)]
        for side, ordered in enumerate((counts, counts[::-1])):
            if len(counts) > 20 and ordered[0] > max(0.01 * len(y), 5 * ordered[1:11].max()):
                wide[side, output] = ends[side, output]
    return wide
