"""Scoring a way of fitting by its free-run error on rows that the fit did not see."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nc_agents.identification.series import WINDOW, Series, cut, lengths, padded, thinned, within
from nc_agents.identification.simulators import Simulator, free_run
from nc_envs.arrays import Array

SHORT_LOG = 3000  # rows; up to here every quarter of the log is held out in turn
MARGIN = 1.02  # the factor by which each step up in rank must improve the score
SHORT_RUN, MOST_SCORED = 20, 60_000


@dataclass(frozen=True, eq=False)
class Fold:
    training: Array
    scored: Array


@dataclass(frozen=True, eq=False)
class Trial:
    kind: str
    structure: str
    rank: float  # a higher rank is a more complex model, which must earn its place
    error: float  # of the validation free runs, in standard deviations of the outputs
    score: float
    fitted: list[Simulator]  # one a fold
    finish: Callable[[Trial], Simulator]  # fits the same structure to all the rows

    @property
    def merit(self) -> float:
        """Lower is better."""
        return (self.score + 1e-4) * MARGIN**self.rank


def folds(series: Series, horizon: int) -> list[Fold]:
    """Quarters of a short log in turn, or the fourth and last eighths of a long one.

    Short runs need no long blocks, so with a short horizon every fourth small block is held out.
    """
    total, records = len(series.y), series.records
    if 16 * horizon <= total:
        held = [list(cut(np.array([[0, total]]), max(horizon, total // 256))[3::4])]
    elif total <= SHORT_LOG:
        held = [[block] for block in pairwise(np.linspace(0, total, 5).astype(int))]
    else:
        held = [[(3 * total // 8, total // 2), (7 * total // 8, total)]]
    opened = records + np.outer((lengths(records) // 8).clip(1, WINDOW), [1, 0])
    found = []
    for blocks in held:
        edges = np.concatenate([0, blocks, total], axis=None).reshape(-1, 2)
        training = np.vstack([within(records, first, end, 3) for first, end in edges])
        scored = np.vstack([within(opened, *block) for block in blocks])
        if len(training) and len(scored) and not np.isnan(series.y[padded(scored)[0]]).all():
            pieces = cut(thinned(series, scored, MOST_SCORED), horizon)
            found.append(Fold(training, cut(pieces, 2 * int(lengths(pieces).mean()))))
    if not found:
        raise ValueError("Too few rows have known outputs to validate a model.")
    moving = [f for f in found if np.ptp(series.u[padded(f.training)[0]], axis=(0, 1)).all()]
    return moving or found


def judge(series: Series, parts: list[Fold], fitted: list[Simulator]) -> tuple[float, float]:
    """The free-run error, and a score in which runs of 20 rows have a quarter of the say.

    Those decide where every long run is as bad as a constant, as on an unstable plant. Folds are
    averaged geometrically, so that one hard quarter does not decide alone.
    """
    errors = []
    for fold, simulator in zip(parts, fitted, strict=True):
        short = cut(fold.scored, SHORT_RUN)
        short = short[:: -(-len(short) // 100)]
        errors.append([_error(simulator, series, runs) for runs in (fold.scored, short)])
    whole, short = np.exp(np.log(np.add(errors, 1e-6)).mean(axis=0))
    return float(whole), float(min(whole, 1.0) ** 0.75 * short**0.25)


@np.errstate(all="ignore")
def _error(simulator: Simulator, series: Series, stretches: Array) -> float:
    rows, real = padded(stretches)
    y = series.y[rows]
    missed = (free_run(simulator, series, stretches) - y)[real[..., None] & ~np.isnan(y)]
    return float(np.nan_to_num(np.sqrt(np.sum(missed**2) / max(missed.size, 1)), nan=1e3))
