"""A control engineer's measures of a response, in the plant's own units."""

import math
from typing import Any, NamedTuple

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled, jitable
from nc_envs.plant import Plant, bounds

SMALLEST_STEP = 0.1  # of the output's range: a smaller change of set point is not measured
SETTLED = 0.05  # of the step
RECOVERED = 0.02  # of the output's range
STEP_METRICS = ("overshoot", "rise", "settling", "unsettled", "offset")
OF_OUTPUTS = ("iae", "ise", "itae", *STEP_METRICS, "recovery", "unrecovered")
OF_INPUTS = ("variation", "saturated")


class Signals(NamedTuple):
    """Each is `(steps + 1, episodes, channels)`. Input k is the one that led to output k."""

    output: Array
    reference: Array
    input: Array


def column(metric: str, channel: int) -> str:
    """`iae` is the first output's, `iae_2` the second's, and so on."""
    return f"{metric}_{channel + 1}" if channel else metric


def measure(plant: Plant, signals: Signals, preview: int, change: Array) -> dict[str, Array]:
    """Each metric of each channel, for every episode. NaN stands where there is nothing to measure.

    `change` is the step at which each episode's plant changed, or -1.
    """
    error, dt = plant.error(signals.reference, signals.output), plant.dt
    moves = np.diff(signals.reference, axis=0, prepend=signals.reference[:1])
    moves = plant.error(moves, np.zeros(1)) * (moves != 0)
    steps = np.arange(len(error))[:, None, None]
    age = steps - np.maximum.accumulate(steps * (moves != 0))
    size = np.abs(error[1:])
    integrals = [dt * part.sum(axis=0) for part in (size, size**2, dt * age[1:] * size)]
    low, high = bounds(plant.outputs)
    timed = _responses(error, moves, high - low, preview, int(plant.hold[0]), change, float(dt))
    low, high = bounds(plant.inputs)
    at_limit = np.abs(2 * signals.input[1:] - low - high) >= (1 - 1e-6) * (high - low)
    effort = [np.abs(np.diff(signals.input, axis=0)).sum(axis=0), at_limit.mean(axis=0)]
    tables = zip((*OF_OUTPUTS, *OF_INPUTS), (*integrals, *timed, *effort), strict=True)
    return {column(name, j): table[:, j] for name, table in tables for j in range(table.shape[1])}


@jitable
def step_response(y: Array, lead: int) -> tuple[float, float, float, float]:
    """Overshoot in %, rise from 10 to 90%, settling time, and the mean error of the last fifth.

    `y` is scaled to go from 0 to 1, and begins `lead` samples before the set point changes, from
    which settling is counted. Times are in samples, and NaN if the response never gets there.
    """
    peak, tenth, risen, outside, offset = 1.0, math.nan, math.nan, -1, 0.0
    tail = max(len(y) // 5, 1)
    for k in range(len(y)):
        peak = max(peak, y[k])
        tenth = k if math.isnan(tenth) and y[k] >= 0.1 else tenth
        risen = k if math.isnan(risen) and y[k] >= 0.9 else risen
        outside = k if abs(y[k] - 1) >= SETTLED else outside
        offset += abs(y[k] - 1) / tail if k >= len(y) - tail else 0.0
    settling = max(outside + 1.0 - lead, 0.0) if outside < len(y) - tail else math.nan
    return 100 * (peak - 1), risen - tenth, settling, offset


@jitable
def recovery(error: Array, band: float, stay: int) -> float:
    """The samples until `error` is within `band` and stays there for `stay` samples, or NaN."""
    inside = 0
    for k in range(len(error)):
        inside = inside + 1 if abs(error[k]) <= band else 0
        if inside == stay:
            return k + 1.0 - stay
    return math.nan


@compiled
def _responses(
    error: Array, moves: Array, spans: Array, preview: int, hold: int, change: Array, dt: float
) -> Any:
    """`(7, episodes, outputs)`: the step metrics' means, the recovery time, and its absence."""
    length, episodes, outputs = error.shape
    totals, counts = np.zeros((7, episodes, outputs)), np.zeros((7, episodes, outputs))
    y, lead = np.empty(length), min(preview, hold // 2)  # a controller that sees ahead moves early
    for i in range(episodes):
        for j in range(outputs):
            end = length
            for start in range(length - 1, lead - 1, -1):
                step, first = moves[start, i, j], start - lead
                if step == 0:
                    continue
                if abs(step) >= SMALLEST_STEP * spans[j] and end - first >= max(hold, 5):
                    for k in range(first, end):
                        y[k] = (k >= start) - error[k, i, j] / step
                    overshoot, rise, settling, offset = step_response(y[first:end], lead)
                    unsettled, offset = 1.0 * math.isnan(settling), offset * abs(step)
                    found = (overshoot, dt * rise, dt * settling, unsettled, offset)
                    for metric in range(5):
                        _count(totals, counts, (metric, i, j), found[metric])
                end = first
            if 0 <= change[i] < length:
                time = recovery(error[change[i] :, i, j], RECOVERED * spans[j], max(hold // 2, 1))
                _count(totals, counts, (5, i, j), dt * time)
                _count(totals, counts, (6, i, j), 1.0 * math.isnan(time))
    return totals / counts


@jitable
def _count(totals: Array, counts: Array, place: tuple[int, int, int], value: float) -> None:
    if not math.isnan(value):
        totals[place] += value
        counts[place] += 1
