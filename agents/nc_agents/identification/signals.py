"""A user's arrays, checked, and the scales that standardise them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nc_envs.arrays import Array
from nc_envs.checks import floats

MAX_ROWS, MAX_CHANNELS, MIN_ROWS, MIN_RECORD = 10_000_000, 16, 40, 8


@dataclass(frozen=True)
class Channels:
    """The inputs or the outputs, as the data showed them."""

    names: list[str]
    mean: list[float]
    deviation: list[float]
    low: list[float]
    high: list[float]

    def __post_init__(self) -> None:
        scales = floats("The scales", [self.mean, self.deviation, self.low, self.high])
        if not (
            scales.shape == (4, len(self.names))
            and np.isfinite(scales).all()
            and (scales[1] > 0).all()
            and (scales[2] < scales[3]).all()
            and (scales[0].clip(*scales[2:]) == scales[0]).all()
        ):
            raise ValueError(
                f"The channels {self.names} each need a finite range and a mean in it."
            )
        for name, values in zip(("mean", "deviation", "low", "high"), scales, strict=True):
            object.__setattr__(self, name, values.tolist())

    @classmethod
    def of(cls, values: Array, role: str, names: Sequence[str] | None) -> Self:
        count, letter = values.shape[1], "u" if role == "input" else "y"
        names = list(
            names or ([letter] if count == 1 else (f"{letter}{i + 1}" for i in range(count)))
        )
        if len(set(names)) != len(names) or len(names) != count:
            raise ValueError(f"The {count} {role}s need as many different names, not {names}.")
        for name, column in zip(names, values.T, strict=True):
            if np.sum(~np.isnan(column)) < MIN_ROWS // 2:
                raise ValueError(f"The {role} {name!r} has fewer than {MIN_ROWS // 2} values.")
            if np.nanmin(column) == np.nanmax(column):
                raise ValueError(
                    f"The {role} {name!r} is constant at {np.nanmax(column):g}, so nothing can be "
                    "learned from it. Leave it out, or log an experiment in which it changes."
                )
        measures = np.nanmean, np.nanstd, np.nanmin, np.nanmax
        return cls(names, *(measure(values, axis=0).tolist() for measure in measures))

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self.names, zip(self.low, self.high, strict=True), strict=True))

    def standard(self, values: Any) -> Array:
        return (np.asarray(values, float) - self.mean) / self.deviation

    def physical(self, values: Array) -> Array:
        return values * self.deviation + self.mean


def table(values: Any, name: str, width: int | None = None, gaps: bool = False) -> Array:
    """Floats (rows, channels). NaN marks an unknown value where `gaps` allows."""
    array = floats(name, values)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or not array.size or array.shape[1] != (width or array.shape[1]):
        raise ValueError(f"{name} must have shape (T, {width or 'n'}), not {np.shape(values)}.")
    if len(array) > MAX_ROWS or array.shape[1] > MAX_CHANNELS:
        raise ValueError(
            f"{name} has shape {array.shape}; the limit is {MAX_ROWS:,} rows, one a sample, "
            f"and {MAX_CHANNELS} channels."
        )
    if (bad := np.isinf(array) if gaps else ~np.isfinite(array)).any():
        raise ValueError(f"{name} is {array[bad][0]} in row {bad.any(axis=1).argmax()}.")
    return array


def records(u: Any, y: Any) -> list[tuple[Array, Array]]:
    """One experiment, or lists of the arrays of several."""
    several = isinstance(u, list | tuple) and len(u) and np.size(u[0]) > MAX_CHANNELS
    several = several or (isinstance(u, list | tuple) and len(u) and np.ndim(u[0]) == 2)
    inputs, outputs = (u, y) if several else ([u], [y])
    if len(inputs) != len(outputs):
        raise ValueError(f"There are {len(inputs)} records of u but {len(outputs)} of y.")
    widths = table(inputs[0], "u").shape[1], table(outputs[0], "y", gaps=True).shape[1]
    found = [
        (table(a, "u", widths[0]), table(b, "y", widths[1], gaps=True))
        for a, b in zip(inputs, outputs, strict=True)
    ]
    for a, b in found:
        if len(a) != len(b):
            raise ValueError(f"u has {len(a)} rows but y has {len(b)}.")
    rows = [len(a) for a, _ in found]
    if sum(rows) < MIN_ROWS or max(rows) < 2 * MIN_RECORD:
        raise ValueError(
            f"Too few rows: {sum(rows)}, of which at most {max(rows)} are unbroken. A model needs "
            f"{MIN_ROWS}, and {2 * MIN_RECORD} unbroken."
        )
    return found
