"""What a fitted model runs on, in standardised units: recurrences, or a recurrent network."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import accumulate
from typing import Any, Protocol, Self

import numpy as np

from nc_agents.identification import shooting
from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.series import WINDOW, Series, padded
from nc_agents.networks import cells
from nc_envs.arrays import Array


class Simulator(Protocol):
    @property
    def taps(self) -> Array: ...

    def begin(self, series: Series, windows: Array) -> Array:
        """The state at the last row of each window of known outputs."""

    def run(self, series: Series, stretches: Array, starts: Array) -> Array:
        """The states (stretches, rows, size), from `starts` at the first rows."""

    def measure(self, states: Array) -> Array:
        """The outputs."""

    def arrays(self) -> dict[str, Array]:
        """All that is needed to build it again."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """A bidirectional RNN that reads a window of inputs and outputs, and gives states along it."""

    shape: Array
    weights: Array

    def arrays(self) -> dict[str, Array]:
        return {"encoder_shape": self.shape, "encoder_weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(arrays["encoder_shape"], arrays["encoder_weights"])

    @staticmethod
    def sees(series: Series, rows: Array) -> Array:
        return np.concatenate([series.u[rows], series.past(1, rows)], axis=-1)

    def read(self, series: Series, windows: Array, row: int) -> Array:
        seen = (self.sees(series, np.arange(*window)) for window in windows)
        return np.array([cells.both_ways(self.shape, self.weights, x)[row] for x in seen])


@dataclass(frozen=True, eq=False)
class Committee:
    """Recurrences that run side by side. The output is the mean of its parties' medians."""

    members: tuple[Recurrence, ...]
    encoder: Encoder | None = None  # corrects the members' guesses of their start states
    splits: tuple[int, ...] = ()  # the members with which further parties begin

    @classmethod
    def of_parties(cls, parties: Sequence[tuple[Recurrence, ...]]) -> Self:
        return cls(sum(parties, ()), None, tuple(accumulate(map(len, parties[:-1]))))

    @property
    def taps(self) -> Array:
        return np.vstack([member.taps for member in self.members])

    @property
    def places(self) -> Array:
        """Where each member's state begins, and where the last one's ends."""
        return np.cumsum([0, *(member.size for member in self.members)])

    def begin(self, series: Series, windows: Array) -> Array:
        hints = np.zeros((len(windows), self.places[-1]))
        if self.encoder:
            hints = self.encoder.read(series, windows, 0)
        return np.hstack([shooting.begin(m, series, windows, h) for m, h in self._each(hints)])

    def run(self, series: Series, stretches: Array, starts: Array) -> Array:
        return np.dstack([m.run(series, stretches, x) for m, x in self._each(starts)])

    def measure(self, states: Array) -> Array:
        votes = np.array([x[..., : m.outputs] for m, x in self._each(states)])
        return np.mean([np.median(party, axis=0) for party in np.split(votes, self.splits)], axis=0)

    def arrays(self) -> dict[str, Array]:
        own = {
            f"{i}.{field.name}": np.array(getattr(member, field.name))
            for i, member in enumerate(self.members)
            for field in fields(Recurrence)
        }
        own["parties"] = np.array([*self.splits, len(self.members)])
        return own | (self.encoder.arrays() if self.encoder else {})

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        *splits, count = arrays["parties"].tolist()
        rows = ([arrays[f"{i}.{field.name}"] for field in fields(Recurrence)] for i in range(count))
        members = tuple(Recurrence(*(v if v.ndim else v.item() for v in row)) for row in rows)  # type: ignore[arg-type]
        encoder = Encoder.from_arrays(arrays) if "encoder_shape" in arrays else None
        return cls(members, encoder, tuple(splits))

    def _each(self, states: Array) -> Any:
        return zip(self.members, np.split(states, self.places[1:-1], axis=-1), strict=True)


@dataclass(frozen=True, eq=False)
class Stack:
    """Layers of RNN or LSTM cells, driven by the inputs alone."""

    taps: Array
    shape: Array
    weights: Array
    encoder: Encoder

    def begin(self, series: Series, windows: Array) -> Array:
        return self.encoder.read(series, windows, -1)

    def run(self, series: Series, stretches: Array, starts: Array) -> Array:
        drive = series.drive(self.taps, padded(stretches)[0])
        return np.array(
            [
                np.vstack([x, cells.run(self.shape, self.weights, x, np.ascontiguousarray(u[1:]))])
                for x, u in zip(starts, drive, strict=True)
            ]
        )

    def measure(self, states: Array) -> Array:
        _, units, outputs, layers, _ = self.shape
        readout = self.weights[-outputs * (units + 1) :].reshape(outputs, -1)
        return states[..., (layers - 1) * units : layers * units] @ readout.T[:-1] + readout[:, -1]

    def arrays(self) -> dict[str, Array]:
        own = {"taps": self.taps, "shape": self.shape, "weights": self.weights}
        return own | self.encoder.arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        return cls(arrays["taps"], arrays["shape"], arrays["weights"], Encoder.from_arrays(arrays))


def free_run(simulator: Simulator, series: Series, stretches: Array, given: int = WINDOW) -> Array:
    """The outputs (stretches, rows, outputs), from the `given` rows before each stretch alone."""
    first, end = stretches.T
    windows = np.column_stack([np.maximum(first - given, series.origin[first]), first])
    starts = simulator.begin(series, windows)
    return simulator.measure(simulator.run(series, np.c_[first - 1, end], starts))[:, 1:]
