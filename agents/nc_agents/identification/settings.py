"""What a user may fix, instead of leaving it to validation."""

from dataclasses import dataclass

import numpy as np

KINDS = ("lag", "arx", "narx", "state-space", "narx-rbf", "narx-dbn", "rnn", "lstm")
AUTO, LINEAR = KINDS[:4], KINDS[:2]


@dataclass(frozen=True)
class Settings:
    order: int | None = None  # past outputs, or states for each output
    delay: int | tuple[int, ...] | None = None  # samples from u to y, for all inputs or for each
    hidden: tuple[int, ...] | None = None  # units in each hidden or recurrent layer
    horizon: int | None = None  # the longest free run in fitting and validation
    steps: int = 600  # gradient steps of an RNN or LSTM

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            numbers = np.array(low if value is None else value)
            whole = numbers.size and numbers.dtype.kind in "iu"
            if not whole or numbers.min() < low or numbers.max() > high:
                raise ValueError(f"{name} must be whole, from {low} to {high:,}, not {value!r}.")
        if self.hidden is not None:
            object.__setattr__(self, "hidden", tuple(np.ravel(self.hidden).tolist()))


_RANGES = {
    "order": (1, 30),
    "delay": (0, 10_000),
    "hidden": (1, 64),
    "horizon": (10, 10**9),
    "steps": (1, 10**6),
}
