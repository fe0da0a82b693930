"""Checking training data before compiled code, which checks no index, reads it."""

import numpy as np
from numpy.typing import ArrayLike

from nc_envs.arrays import Array


def rows(values: ArrayLike, width: int | None = None, name: str = "inputs") -> Array:
    """`values` as finite floats, a sample a row.

    A flat array is one sample if `width` is above 1, and otherwise a column.
    """
    table = np.asarray(values, dtype=float)
    if table.ndim < 2:
        table = table.reshape((1, -1) if width and width > 1 else (-1, 1))
    if table.ndim != 2 or not table.size or table.shape[1] != (width or table.shape[1]):
        raise ValueError(f"The {name} have shape {table.shape}, not (samples, {width or 'n'}).")
    if not np.isfinite(table).all():
        raise ValueError(f"The {name} hold NaN or infinity.")
    return np.ascontiguousarray(table)


def pairs(inputs: ArrayLike, targets: ArrayLike, n_in: int, n_out: int) -> tuple[Array, Array]:
    """Inputs and targets as `rows`, with as many of one as of the other."""
    x, y = rows(inputs, n_in), rows(targets, n_out, "targets")
    if len(x) != len(y):
        raise ValueError(f"There are {len(x)} input rows but {len(y)} target rows.")
    return x, y
