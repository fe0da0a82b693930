"""Standardised records, end to end, and the stretches of them that fitting and scoring use.

A set of stretches is an integer array of (first row, row after the last). Taps are an integer
array of (input, lag): the past inputs that drive a model.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nc_envs.arrays import Array

WINDOW = 50  # the most past rows from which a start state is estimated


@dataclass(frozen=True, eq=False)
class Series:
    u: Array  # (rows, inputs)
    y: Array  # (rows, outputs), NaN where unknown
    records: Array  # the stretch that each unbroken record takes up

    @cached_property
    def origin(self) -> Array:
        return np.repeat(self.records[:, 0], lengths(self.records))

    @cached_property
    def _held(self) -> Array:
        """The outputs, with each unknown one replaced by the last known."""
        rows = np.where(np.isnan(self.y), 0, np.arange(len(self.y))[:, None])
        return np.nan_to_num(np.take_along_axis(self.y, np.maximum.accumulate(rows), axis=0))

    def drive(self, taps: Array, rows: Array) -> Array:
        """The tapped inputs at `rows`. Before a record starts, its first input holds."""
        return self.u[self._earlier(rows, taps[:, 1]), taps[:, 0]]

    def past(self, depth: int, rows: Array) -> Array:
        """y(k), y(k−1), … at `rows`, `depth` of them side by side."""
        return self._held[self._earlier(rows, np.arange(depth))].reshape(*rows.shape, -1)

    def _earlier(self, rows: Array, lags: Array) -> Array:
        return np.maximum(rows[..., None] - lags, self.origin[rows][..., None])


def lengths(stretches: Array) -> Array:
    return stretches[:, 1] - stretches[:, 0]


def rows_of(stretches: Array, skip: int = 0) -> Array:
    """Every row, apart from the first `skip` of each stretch."""
    return np.concatenate([np.arange(first + skip, end) for first, end in stretches])


def padded(stretches: Array) -> tuple[Array, Array]:
    """Rows, (stretches, longest), with each last row repeated, and which of them are real."""
    rows = stretches[:, :1] + np.arange(lengths(stretches).max())
    return np.minimum(rows, stretches[:, 1:] - 1), rows < stretches[:, 1:]


def cut(stretches: Array, longest: int) -> Array:
    """Near-equal pieces of at most `longest` rows."""
    edges = [np.linspace(a, b, -(-(b - a) // longest) + 1).astype(int) for a, b in stretches]
    return np.concatenate([np.column_stack([e[:-1], e[1:]]) for e in edges])


def within(stretches: Array, first: int, end: int, shortest: int = 1) -> Array:
    """The parts that lie between two rows."""
    parts = stretches.clip(first, end)
    return parts[lengths(parts) >= shortest]


def thinned(series: Series, stretches: Array, most: int) -> Array:
    """About `most` rows, spread over the log, taken where the inputs move most."""
    if lengths(stretches).sum() <= most:
        return stretches
    pieces = cut(stretches, most // 8)
    movement = np.array([series.u[a:b].std(axis=0).sum() for a, b in pieces])
    groups = np.array_split(np.arange(len(pieces)), int(most / lengths(pieces).mean()))
    return pieces[[group[np.argmax(movement[group])] for group in groups if len(group)]]


def taps_for(delays: Array, count: int) -> Array:
    """`count` successive lags of each input, from its delay on."""
    return np.array([(i, d + lag) for i, d in enumerate(delays) for lag in range(count)], np.int64)
