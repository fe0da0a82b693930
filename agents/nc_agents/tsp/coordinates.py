"""An instance from a table of coordinates, or from whichever kind of file a user brings."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy import pandas as pd

from nc_envs.tsp import Instance, read
lazy from nc_agents.identification.tables import column, numbers, read_table

AXES = {
    "latitude": {"lat", "latitude"},
    "longitude": {"lon", "long", "lng", "longitude"},
    "x": {"x", "xcoord", "easting"},
    "y": {"y", "ycoord", "northing"},
    "z": {"z"},
}


def read_any(
    path: str | Path, columns: Sequence[str] | None = None, decimal: str | None = None
) -> Instance:
    """The instance in a TSPLIB file, or else in a table."""
    with Path(path).open("rb") as file:
        has_sections = b"_SECTION" in file.read(2**16).upper()
    if not (has_sections or Path(path).suffix.lower() in (".tsp", ".atsp", ".gz")):
        return read_coordinates(path, columns, decimal)
    if columns or decimal:
        raise ValueError(
            f"{path} is a TSPLIB file, which has no columns or decimal mark to choose."
        )
    return read(path)


def read_coordinates(
    path: str | Path, columns: Sequence[str] | None = None, decimal: str | None = None
) -> Instance:
    """A city for each row of a CSV or .xlsx file.

    The two `columns` are by default those named x and y, or latitude and longitude, which give
    great circles in km, or else the only two of numbers beside a running count.
    """
    frame = read_table(path)
    for place, name in enumerate(frame.columns, 1):
        if name != str(place) and re.fullmatch(r"[-+−]?[\d.,]*\d", name):
            row = ", ".join(frame.columns)
            raise ValueError(f"In {path}, the row {row!r} is neither a header nor a whole city.")
    chosen = [column(frame, name) for name in columns] if columns else _likely(frame)
    if len(chosen) != 2 or chosen[0].name == chosen[1].name:
        names = ", ".join(map(repr, frame.columns))
        raise ValueError(f"Choose the two columns of coordinates (--columns): {path} has {names}.")
    on_globe = {_axis(cells) for cells in chosen} == {"latitude", "longitude"}
    if on_globe:
        chosen.sort(key=_axis)
    points = np.column_stack([numbers(cells, decimal) for cells in chosen])
    if (missing := np.isnan(points).any(axis=1)).any():
        raise ValueError(f"Row {frame.index[missing.argmax()]} of {path} lacks a coordinate.")
    label = " ".join(map(str, frame.iloc[-1])).lower()
    if re.search(r"\b(totals?|sum)\b", label) and np.allclose(points[-1], points[:-1].sum(0), 1e-3):
        points = points[:-1]
    return Instance(points, metric="GLOBE" if on_globe else "EUCLIDEAN", name=Path(path).stem)


def _likely(frame: pd.DataFrame) -> list[pd.Series]:
    every = [cells for _, cells in frame.items()]
    if named := sorted(filter(_axis, every), key=_axis):
        return named
    numeric = [cells for cells in every if _is_numeric(cells)]
    if len(numeric) == 3 and np.isin(numeric[0].tolist(), np.arange(len(frame) + 1)).all():
        return numeric[1:] if numeric[0].is_unique else numeric
    return numeric


def _axis(cells: pd.Series) -> str:
    """The axis that a word of the column's name stands for, if any."""
    words = re.findall("[a-z]+", str(cells.name).lower())
    return next((axis for axis, names in AXES.items() if names.intersection(words)), "")


def _is_numeric(cells: pd.Series) -> bool:
    return cells.astype(str).str.match(r"\s*[-+−]?[.,]?\d").mean() > 0.5
