"""Identification sample by sample: predict the next output, then learn from the miss."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.identification import kernels, structures
from nc_agents.identification.kernels import Cell, advance, backward
from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.series import taps_for
from nc_agents.identification.signals import Channels
from nc_agents.identification.simulators import Committee
from nc_agents.networks import bp, rbf
from nc_agents.networks.descent import descend, least_squares
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, jitable
from nc_envs.names import require_known
from nc_envs.plant import Ranges, bounds
lazy from nc_agents.identification.model import Model

RULES = ("least-squares", "delta")


class Learner(NamedTuple):
    cell: kernels.Cell
    weights: Array  # the cell's arrays are views of these
    z: Array  # the state, then the drive
    size: int  # of the state
    covariance: Array  # empty under the delta rule
    doubt: float  # the variance of each weight at first, to which forgetting returns it
    forgetting: float
    rate: float
    momentum: float
    slopes: Array
    change: Array
    ahead: Array
    unit: Array
    turn: Array  # counts the samples


@jitable
def predict(learner: Learner, z: Array) -> Array:
    """The state that follows z, whose first entries are the outputs."""
    for j in range(len(z)):
        learner.ahead[j] = z[j]
    advance(learner.cell, learner.ahead, learner.size)
    return learner.ahead


@jitable
def learn(learner: Learner, y: Array) -> None:
    """Adapt to the measured y that followed `learner.z`, and move the state on to it.

    The delta rule is Δw = η e φ / (1 + ‖φ‖²) + α Δw(previous), with φ = ∂ŷ/∂w.
    """
    cell: Cell = learner.cell
    z, slopes, covariance = learner.z, learner.slopes, learner.covariance
    for o in range(len(y)):
        error = y[o] - predict(learner, z)[o]
        if math.isnan(error):
            continue
        learner.unit[o] = cell.pace[o]
        backward(cell.net, learner.unit)
        learner.unit[o] = 0.0
        for p in range(len(slopes)):
            own = z[p % len(z)] if p // len(z) == o else 0.0
            slopes[p] = own if p < cell.linear.size else cell.net.gradient[p - cell.linear.size]
        if len(covariance):
            least_squares(learner.weights, covariance, slopes, error, learner.change)
        else:
            slopes *= -error / (1.0 + np.sum(slopes * slopes))
            descend(learner.weights, learner.change, slopes, learner.rate, learner.momentum)
    if len(covariance):  # forget, and restore one weight's prior, so that idling winds nothing up
        covariance /= learner.forgetting
        slopes.fill(0.0)
        learner.turn[0] += 1
        restored = len(slopes) * (1.0 - learner.forgetting) / learner.doubt
        slopes[learner.turn[0] % len(slopes)] = math.sqrt(restored)
        least_squares(learner.weights, covariance, slopes, 0.0, learner.change)
    ahead = predict(learner, z)
    for i in range(learner.size):
        z[i] = y[i] if i < len(y) and not math.isnan(y[i]) else ahead[i]


_predict, _learn = compiled(predict), compiled(learn)


class Online:
    """A one-step predictor that learns as it goes. Get one from `blank` or `model.online()`.

    Each sample, apply u, measure the y that follows it, and call `update(u, y)`.
    """

    def __init__(
        self,
        model: Recurrence,
        inputs: Channels,
        outputs: Channels,
        rule: str = "least-squares",
        forgetting: float = 0.998,
        rate: float = 0.3,
        momentum: float = 0.2,
        doubt: float = 100.0,
    ) -> None:
        require_known("rule", [rule], RULES)
        if not (0.9 <= forgetting <= 1 and 0 <= rate < 2 and 0 <= momentum < 1 and doubt > 0):
            raise ValueError(
                "It needs 0.9 ≤ forgetting ≤ 1, 0 ≤ rate < 2, 0 ≤ momentum < 1, doubt > 0."
            )
        open_limits = np.outer([-1, 1], np.full(len(model.pace), structures.HIDDEN_LIMIT))
        model = model.replace(weights=model.weights.copy(), limits=open_limits)
        self.inputs, self.outputs, self._taps = inputs, outputs, model.taps.copy()
        self._taps[:, 1] -= min(1, model.taps[:, 1].min())
        self._past: Array | None = None
        count, (signals, width) = len(model.weights), model.cell.linear.shape
        covariance = doubt * np.eye(count if rule == "least-squares" else 0)
        numbers = map(float, (doubt, forgetting, rate, momentum))
        work = *np.zeros((2, count)), np.zeros(width), np.zeros(signals), np.zeros(1, np.int64)
        parts: Any = np.zeros(width), model.size, covariance, *numbers, *work
        self.learner = Learner(model.cell, model.weights, *parts)

    @classmethod
    def of(cls, model: Model, rule: str, **settings: float) -> Self:
        if not isinstance(model.simulator, Committee):
            raise ValueError(f"An {model.kind} model trains in batches only. Try 'narx'.")
        return cls(model.simulator.members[0], model.inputs, model.outputs, rule, **settings)

    @classmethod
    def blank(
        cls,
        inputs: Ranges,
        outputs: Ranges,
        model: str = "narx",
        order: int = 2,
        delay: int = 1,
        hidden: int = 12,
        seed: int = 0,
        **settings: Any,
    ) -> Self:
        """An untrained "arx", "narx" or "narx-rbf" model of signals with these usual ranges."""
        require_known("online model", [model], ["arx", "narx", "narx-rbf"])
        if min(order, delay, hidden) < 1:
            raise ValueError("order, delay and hidden must each be at least 1.")
        n, taps = len(outputs), taps_for(np.full(len(inputs), delay), order)
        width = order * n + len(taps)
        form = structures.linear(
            taps, order, n, np.zeros((n, width + 1)), np.outer([-9.0, 9], [1] * n)
        )
        if model != "arx":
            sizes, radial = [width, hidden, n], model == "narx-rbf"
            net = (rbf if radial else bp).network(sizes, seed=seed)
            weights = np.concatenate([np.zeros(n * width), net.weights])
            form = form.replace(sizes=np.array(sizes), radial=radial, weights=weights)
        settings.setdefault("doubt", 1e4 if model == "arx" else 10.0)
        return cls(form, _channels(inputs), _channels(outputs), **settings)

    def predict(self, u: ArrayLike) -> Array:
        """The output that would follow the input u."""
        return self._expected(self._pushed(u)[1])

    def sensitivity(self, u: ArrayLike) -> Array:
        """∂y/∂u, (outputs, inputs): the first effect of each input, once its delay has passed."""
        cell, (_, z) = self.learner.cell, self._pushed(u)
        _predict(self.learner, z)
        units = np.diag(cell.pace)[: len(self.outputs.names)]
        slopes = [cell.linear[o] + backward(cell.net, unit) for o, unit in enumerate(units)]
        newest = np.lexsort(self._taps.T[::-1])
        newest = newest[np.unique(self._taps[newest, 0], return_index=True)[1]]
        scale = np.divide.outer(self.outputs.deviation, self.inputs.deviation)
        return np.array(slopes)[:, self.learner.size + newest] * scale

    def update(self, u: ArrayLike, y: ArrayLike) -> Array:
        """Learn that y followed u. Returns what was predicted beforehand. NaN in y is skipped."""
        measured = self.outputs.standard(_sample(y, self.outputs, "y", np.isinf))
        first, learner = self._past is None, self.learner
        self._past, learner.z[:] = self._pushed(u)
        expected = self._expected(learner.z)
        if first:  # the past is unknown, so there is nothing to learn from yet
            state = learner.z[: learner.size].reshape(-1, len(learner.unit))
            state[:, : len(measured)] = np.nan_to_num(measured)
        else:
            _learn(learner, measured)
        return expected

    def _expected(self, z: Array) -> Array:
        return self.outputs.physical(_predict(self.learner, z)[: len(self.outputs.names)])

    def _pushed(self, u: ArrayLike) -> tuple[Array, Array]:
        """The past inputs and z, as they would be with u applied."""
        new = self.inputs.standard(_sample(u, self.inputs, "u", lambda v: ~np.isfinite(v)))
        older = np.tile(new, (self._taps[:, 1].max() + 1, 1)) if self._past is None else self._past
        past = np.vstack([new, older[:-1]])
        drive = past[self._taps[:, 1], self._taps[:, 0]]
        return past, np.concatenate([self.learner.z[: self.learner.size], drive])


def _sample(values: ArrayLike, channels: Channels, name: str, bad: Any) -> Array:
    sample = np.array(values, float, ndmin=1)
    if sample.shape != (len(channels.names),) or bad(sample).any():
        raise ValueError(f"{name} must be a finite number for each of {channels.names}: {sample}.")
    return sample


def _channels(ranges: Ranges) -> Channels:
    low, high = bounds(ranges)
    if not np.all(low < high):
        raise ValueError(f"Each range must be (low, high), not {ranges}.")
    numbers = (low + high) / 2, (high - low) / 2, low, high
    return Channels(list(ranges), *(part.tolist() for part in numbers))
