"""The model's equations. All signals are scaled, and dead time is left to the caller.

The state x holds the measured signals (outputs, then sensors), their last changes, the episode's
youth, and the last inputs. Youth fades from 1, and lets the model learn what happens only at a
start, such as a warm-up. Each signal has a hidden layer and a linear bypass of its own:

    z = (x, u, 1),   φ = (z, f(Wz)),   next change = (B₀ + Σ cₖBₖ) · φ,   f(v) = v / √(1 + v²)

The few numbers c, the signal's context, say how this episode's plant differs from the mean one.
They enter linearly, so a Kalman filter finds them in a few samples. The last is a plain bias.
An angle enters z as its sine and cosine. f is a sigmoid that, unlike tanh, compiles to vector code.
"""

import math
from typing import NamedTuple

import numpy as np

from nc_agents.control.law import record
from nc_envs.arrays import Array, Record
from nc_envs.compiled import compiled, inlined
from nc_envs.tracking.layout import Layout
from nc_envs.tracking.task import DELAY_MARGIN

CONTEXTS = 3  # learned ones
INPUTS_KEPT = 3  # before the present one
FADING = 0.95  # of youth, in a sample
MAX_CHANNELS = 24  # signals and inputs together, beyond which a fit takes minutes


class Shape(NamedTuple):
    signals: int
    inputs: int
    changes: int  # of each signal, in the state
    angles: int
    units: int  # hidden, for each signal
    lag: int  # samples of dead time that are certain

    @classmethod
    def of(cls, layout: Layout, linear: bool = False) -> Shape:
        """Sensors tell of the state, so that fewer past samples need to."""
        outputs, sensors = len(layout.output_names), len(layout.sensor_names)
        delayed = layout.past_inputs > layout.past_outputs
        return cls(
            signals=outputs + sensors,
            inputs=len(layout.input_names),
            changes=1 if sensors >= outputs else 3,
            angles=sum(layout.wrapped),
            units=0 if linear else 12 if outputs + sensors <= 2 else 8,
            lag=max(layout.past_inputs - DELAY_MARGIN - 1, 0) if delayed else 0,
        )

    @property
    def states(self) -> int:
        return (1 + self.changes) * self.signals + 1 + INPUTS_KEPT * self.inputs

    @property
    def width(self) -> int:
        """Of z."""
        return self.states + self.inputs + self.angles + 1

    @property
    def work(self) -> int:
        """Of z and all hidden units."""
        return self.width + self.signals * self.units


def blank(layout: Layout, linear: bool = False) -> Array:
    """A model that predicts no change, as an array of one record."""
    shape = Shape.of(layout, linear)
    fields = {
        "turns": np.pad(layout.turns, (0, len(layout.sensor_names))),
        "rest": np.array(layout.rest, float),
        "hidden": np.zeros((shape.width, shape.signals * shape.units)),  # W, transposed
        "readout": np.zeros((shape.signals, CONTEXTS + 2, shape.width + shape.units)),  # the Bs
        "noise": np.ones(shape.signals),  # the deviation of what it cannot predict
        "centre": np.zeros(shape.states),  # of the states that it was fitted on
        "spread": np.ones(shape.states),
        "seen": np.zeros((2, shape.signals)),  # the lowest and highest signals there
        "effort": np.full(1, 0.01),  # the cost of |Δu|, as the rewards showed it
    }
    return record(fields)[None]


@inlined
def features(model: Record, x: Array, u: Array, work: Array) -> None:
    """Write z, then every signal's hidden units, into `work`."""
    (width, units), at = model.hidden.shape, len(model.centre) + len(model.rest)
    for i in range(len(model.centre)):
        work[i] = x[i]
    for j in range(len(model.rest)):
        work[len(model.centre) + j] = u[j]
    for j in range(len(model.turns)):
        if model.turns[j]:
            angle = x[j] * math.tau / model.turns[j]
            work[j], work[at], at = math.sin(angle), math.cos(angle), at + 1
    work[width - 1] = 1.0
    for h in range(units):
        v = 0.0
        for i in range(width):
            v += model.hidden[i, h] * work[i]
        work[width + h] = v / math.sqrt(1 + v * v)


@inlined
def read(model: Record, signal: int, weights: Array, work: Array) -> float:
    """`weights` · φ, for one signal."""
    width, units = len(model.hidden), model.readout.shape[2] - len(model.hidden)
    total = 0.0
    for i in range(width):
        total += weights[i] * work[i]
    for h in range(units):
        total += weights[width + h] * work[np.uintp(width + signal * units + h)]
    return total


@inlined
def fold(model: Record, context: Array, weights: Array) -> None:
    """`weights` = B₀ + Σ cₖBₖ, for each signal."""
    signals, terms, size = model.readout.shape
    for j in range(signals):
        for i in range(size):
            total = model.readout[j, 0, i]
            for k in range(terms - 1):
                total += context[j, k] * model.readout[j, k + 1, i]
            weights[j, i] = total


@inlined
def youth(model: Record) -> int:
    """Its place in x, which is after the changes and before the inputs."""
    return len(model.centre) - INPUTS_KEPT * len(model.rest) - 1


@inlined
def shift(model: Record, x: Array, u: Array) -> None:
    """Age the changes and inputs in x by a sample. The newest changes are left to `put`."""
    signals, inputs, states = len(model.turns), len(model.rest), len(model.centre)
    first_input = youth(model) + 1
    for i in range(states - 1, first_input - 1, -1):
        x[i] = x[i - inputs] if i >= first_input + inputs else u[i - first_input]
    x[first_input - 1] *= FADING
    for i in range(first_input - 2, 2 * signals - 1, -1):
        x[i] = x[i - signals]


@inlined
def put(model: Record, x: Array, signal: int, change: float) -> None:
    x[signal] += change
    x[len(model.turns) + signal] = change


@inlined
def advance(model: Record, weights: Array, x: Array, u: Array, work: Array) -> None:
    """Move x on by a sample, under the folded `weights`."""
    features(model, x, u, work)
    shift(model, x, u)
    for j in range(len(model.turns)):
        put(model, x, j, read(model, j, weights[j], work))


@inlined
def retreat(model: Record, weights: Array, work: Array, blame: Array, slopes: Array) -> None:
    """Backpropagate through the `advance` that left `work`.

    `blame` is a cost's derivative by the state after that step, and becomes the one by the state
    before. `slopes` is as long as `work`; `by_input` reads the derivative by u from it.
    """
    signals, inputs, states = len(model.turns), len(model.rest), len(model.centre)
    (width, units), first_input = model.hidden.shape, youth(model) + 1
    each, at = units // signals, states + inputs
    for i in range(width):
        slopes[i] = 0.0
    for j in range(signals):
        by_change = blame[j] + blame[signals + j]
        for i in range(width):
            slopes[i] += by_change * weights[j, i]
        for h in range(each):
            flat = 1 - work[width + j * each + h] ** 2
            slopes[width + j * each + h] = (
                by_change * weights[j, width + h] * flat * math.sqrt(flat)
            )
    for i in range(width):
        total = 0.0
        for h in range(units):
            total += model.hidden[i, h] * slopes[width + h]
        slopes[i] += total
    for j in range(signals):
        if model.turns[j]:
            by_angle = slopes[j] * work[at] - slopes[at] * work[j]
            slopes[j], at = by_angle * math.tau / model.turns[j], at + 1
        blame[j] += slopes[j]
    for j in range(inputs):
        slopes[states + j] += blame[first_input + j]
    for i in range(signals, states):
        older, end = (i + signals, first_input - 1) if i < first_input else (i + inputs, states)
        blame[i] = slopes[i] + (blame[older] if older < end else 0.0)
    blame[first_input - 1] = 0.0  # nothing can move youth


@inlined
def by_input(model: Record, slopes: Array, j: int) -> float:
    return slopes[len(model.centre) + j]


def held_responses(model: Array, x: Array, u: Array, steps: int) -> Array:
    """The mean plant's signals `(steps, rows, signals)` while each row of u is held from its x."""
    width, units = model["hidden"].shape[1:]
    y = np.empty((steps, len(x), model["turns"].size))
    _hold(model, model["readout"][0, :, 0].copy(), x.copy(), u.copy(), np.empty(width + units), y)
    return np.clip(np.nan_to_num(y), -1e6, 1e6)


@compiled
def _hold(model: Array, weights: Array, x: Array, u: Array, work: Array, y: Array) -> None:
    for row in range(len(x)):
        for k in range(len(y)):
            advance(model[0], weights, x[row], u[row], work)
            for j in range(y.shape[2]):
                y[k, row, j] = x[row, j]
