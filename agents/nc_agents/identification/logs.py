"""A logged experiment: chosen columns on an even time grid, with a note for all that was done."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nc_agents.identification.signals import MAX_ROWS, MIN_RECORD, MIN_ROWS
from nc_agents.identification.tables import column, numbers, read_table
from nc_envs.arrays import Array
from nc_envs.checks import positive

Column = str | int
LONGEST_GAP = 5  # samples; over a longer gap the inputs are unknown, so the log is split there
SUMMARY = r"\s*(grand )?(totals?|sum|mean|average):?\s*"
_STAMP = re.compile(r"\d[:/-]\w|\d\.\d\d?\.\d{4}|\d{4} \d|[A-Za-z]{3}.*\d|\d [A-Za-z]{3}")
JITTER = 0.01  # of a sample; time stamps this close to the grid count as on it


@dataclass(frozen=True)
class Log:
    """`u` and `y` hold an array (rows, channels) for each unbroken record, as `identify` takes."""

    u: list[Array]
    y: list[Array]
    dt: float
    inputs: list[str]
    outputs: list[str]
    notes: list[str]


def read_log(
    path: str | Path,
    inputs: Column | Sequence[Column],
    outputs: Column | Sequence[Column],
    *,
    time: Column | None = None,
    dt: float | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Log:
    """Read columns, by name or by position from 1, from a text or .xlsx table.

    With `time`, rows are put on an even grid, of spacing `dt` if given. Dates count in seconds.
    Without it, rows are `dt` apart.
    """
    dt = None if dt is None else positive("dt", dt)
    frame, notes = read_table(path), []
    if frame.iloc[-1].astype("string").str.fullmatch(SUMMARY, case=False).any():
        notes.append(f"Row {frame.index[-1]} is a summary, and is left out.")
        frame = frame.iloc[:-1]
    causes, effects = _chosen(frame, inputs), _chosen(frame, outputs)
    names = [str(cells.name) for cells in causes + effects]
    if not (causes and effects) or len(set(names)) < len(names):
        raise ValueError(f"Choose at least one input and one output, all different, not {names}.")
    if len(frame) < MIN_ROWS:
        raise ValueError(f"Too few rows: {path} has {len(frame)}, and a model needs {MIN_ROWS}.")
    values = pd.concat([numbers(cells, decimal) for cells in causes + effects], axis=1)
    for name, count in zip(names, values.count(), strict=True):
        if not count:
            raise ValueError(f"The column {name!r} is empty.")
        if count < len(values):
            fate = "left out of the error" if name in names[len(causes) :] else "unknown"
            row = values[name].isna().idxmax()
            notes.append(
                f"{name!r} is missing in {len(values) - count} rows, from row {row}: {fate}."
            )
    if time is None:
        if dt is None:
            notes.append("No sample time was given, so time is counted in samples.")
        dt = dt or 1.0
        t = np.arange(len(frame)) * dt
    else:
        t = _seconds(column(frame, time), decimal, day_first)
        dt = dt or _sample_time(t)
    u, y = _on_grid(t, values, len(causes), dt, notes)
    return Log(u, y, dt, names[: len(causes)], names[len(causes) :], notes)


def _chosen(frame: pd.DataFrame, choice: Column | Sequence[Column]) -> list[pd.Series]:
    if isinstance(choice, str | int):
        choice = [choice] if choice in frame.columns else str(choice).split(",")
    return [column(frame, one) for one in choice]


def _seconds(cells: pd.Series, decimal: str | None, day_first: bool | None) -> Array:
    """Times from the first row, checked to rise."""
    if cells.isna().any():
        raise ValueError(f"Row {cells.isna().idxmax()} has no time in {cells.name!r}.")
    stamped = _STAMP.search(str(cells.iloc[0]))
    times = _stamps(cells, day_first) if stamped else numbers(cells, decimal)
    t = times.to_numpy(float) - times.iloc[0]
    if len(wrong := np.flatnonzero(~(np.diff(t) > 0)) + 1):
        now, before = cells.iloc[wrong[0]], cells.iloc[wrong[0] - 1]
        fault = "repeats" if now == before else "runs backwards"
        raise ValueError(
            f"Row {cells.index[wrong[0]]}: time {fault}, from {before} to {now}. Mend or split the "
            "log, or give the sample time instead of a time column."
        )
    return t


def _stamps(cells: pd.Series, day_first: bool | None) -> pd.Series:
    """Date-times or clock times, in seconds. If 01/02 reads two ways, both must agree."""
    text = cells.astype("string").str.strip().str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if text.str.fullmatch(r"\d+:\d\d:\d\d(\.\d*)?").all():
        return pd.to_timedelta(text).dt.total_seconds()
    iso = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules `dayfirst`
        readings = [iso] if iso.notna().iloc[0] else [
            pd.to_datetime(text, dayfirst=first, utc=True, errors="coerce")
            for first in ((False, True) if day_first is None else (day_first,))
        ]  # fmt: skip
    whole = [(r - r.iloc[0]).dt.total_seconds() for r in readings if r.notna().all()]
    if not whole:
        row = max(reading.isna().idxmax() for reading in readings)
        raise ValueError(
            f"Row {row}: {text[row]!r} in {cells.name!r} is not a time like the others."
        )
    rising = [seconds for seconds in whole if seconds.is_monotonic_increasing] or whole[:1]
    if not rising[0].equals(rising[-1]):
        row = (rising[0] != rising[-1]).idxmax()
        raise ValueError(
            f"Row {row}: {text[row]!r} may have the day or the month first. "
            "Say which (--day-first or --month-first)."
        )
    return rising[0]


def _sample_time(t: Array) -> float:
    """The mean of the steps that are not gaps."""
    steps = np.diff(t)
    return float(f"{steps[steps < 1.75 * np.median(steps)].mean():.9g}")


def _on_grid(
    t: Array, values: pd.DataFrame, inputs: int, dt: float, notes: list[str]
) -> tuple[list[Array], list[Array]]:
    """Split the log where inputs are long unknown, and sample each record every `dt`."""
    data, lines = values.to_numpy(), values.index.to_numpy()
    spacing = max(dt, float(np.median(np.diff(t))))
    held = values.iloc[:, :inputs].ffill(limit=LONGEST_GAP).to_numpy()
    kept = np.flatnonzero(~np.isnan(held).any(axis=1))
    steps = np.diff(t[kept]) / spacing
    breaks = np.flatnonzero((steps > LONGEST_GAP + 1.5) | (np.diff(kept) > 1)) + 1
    parts = [part for part in np.split(kept, breaks) if len(part) >= MIN_RECORD]
    if not parts:
        raise ValueError(f"Gaps leave no {MIN_RECORD} rows in sequence with every input known.")
    if sum(t[part[-1]] - t[part[0]] for part in parts) / dt > MAX_ROWS:
        raise ValueError(f"At dt = {dt:g} the log would have over {MAX_ROWS:,} rows.")
    used = np.concatenate(parts)
    events = {
        "Inputs held their last value in {} rows": used[np.isnan(data[used, :inputs]).any(axis=1)],
        "Inputs were held over {} short gaps in time": kept[1:][(steps > 1.75) & (steps <= 6.5)],
        "The log was split at {} long gaps": kept[breaks],
        "{} rows were left out, for unknown inputs or for lying alone between gaps": np.setdiff1d(
            np.arange(len(t)), used, assume_unique=True
        ),
    }
    notes += [
        f"{what.format(len(at))}, from row {lines[at[0]]}."
        for what, at in events.items()
        if len(at)
    ]
    u, y, uneven = [], [], 0.0
    for part in parts:
        own = (t[part] - t[part[0]]) / dt
        uneven = max(uneven, np.abs(own - own.round()).max(), spacing / dt - 1)
        own = own.round() if uneven < JITTER else own
        grid = np.arange(round(own[-1]) + 1.0)
        u.append(np.column_stack([_mean_input(grid, own, signal) for signal in held[part].T]))
        outputs = data[part, inputs:].T
        y.append(np.column_stack([_output(grid, own, signal, spacing / dt) for signal in outputs]))
    if uneven >= JITTER:
        notes.append(f"The rows were resampled to an even step of {dt:.6g}.")
    return u, y


def _mean_input(grid: Array, t: Array, signal: Array) -> Array:
    """The mean over each sample of an input that holds from one row to the next."""
    t, change = np.append(t, max(t[-1], grid[-1]) + 2), signal - signal[0]
    area = np.append(0.0, np.cumsum(change * np.diff(t)))
    mean = signal[0] + np.interp(grid + 1, t, area) - np.interp(grid, t, area)
    first, last = np.searchsorted(t, grid, "right") - 1, np.searchsorted(t, grid + 1) - 1
    return np.where(first == last, signal[first], mean)


def _output(grid: Array, t: Array, signal: Array, spacing: float) -> Array:
    """Interpolated between neighbouring rows, and unknown where no row is near."""
    t, signal = t[~np.isnan(signal)], signal[~np.isnan(signal)]
    if not len(t):
        return np.full(len(grid), np.nan)
    nearest = np.interp(grid, t, np.arange(len(t))).round().astype(int)
    return np.where(np.abs(t[nearest] - grid) < 0.9 * spacing, np.interp(grid, t, signal), np.nan)
