"""What every source of equations reduces to: a step of one sample, and a measurement."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple
from uuid import uuid4

import numpy as np

from nc_envs.arrays import Array
from nc_envs.checks import number, positive

MAX_DELAY = 2_000  # samples
Params = Mapping[str, Any]


class Sizes(NamedTuple):
    states: int
    inputs: int
    measured: int  # outputs, then sensors


class Equations(NamedTuple):
    """Two functions for compiled code to call. `p` is a record of the parameters.

    `advance(x, before, now, p, key)` moves `x` on by one sample, in place. The input `before` acts
    for the dead time's fraction of a sample, and `now` for the rest. `key` names the row, for
    plants whose state lives elsewhere. `measure(x, p, y)` writes outputs and sensors into `y`.
    """

    advance: Callable[..., None]
    measure: Callable[..., None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dynamics:
    """A picklable recipe for `Equations`, with the sample time and the dead time."""

    work: ClassVar[int] = 1  # roughly what a step costs, in steps of a difference equation
    dt: float
    delay: float = 0.0
    token: str = field(default_factory=lambda: uuid4().hex, repr=False)

    def __post_init__(self) -> None:
        dt = positive("The sample time dt", self.dt)
        number(f"delay, which may be up to {MAX_DELAY:,} samples,", self.delay, 0, MAX_DELAY * dt)

    @property
    def lag(self) -> int:
        """The dead time's whole samples."""
        return math.floor(self.delay / self.dt + 1e-9)

    @property
    def fraction(self) -> float:
        """The rest of the dead time, as a fraction of a sample."""
        rest = self.delay / self.dt - self.lag
        return rest if rest > 1e-9 else 0.0

    @property
    def variant(self) -> str | None:
        """What names the compiled code on disk. None for a user's code, which is never kept."""
        return None

    @property
    def has_equations(self) -> bool:
        """Is the state vector the whole state, so that a step can be tried and taken back?"""
        return True

    def check(self, x0: Array, u0: Array, params: Params, sizes: Sizes) -> None:
        """Raise ValueError for a mistake that shows at the start."""

    def compiles(self, params: Params, sizes: Sizes) -> bool:
        """Does a step stay in compiled code?"""
        return self.has_equations

    def build(self, params: Params, sizes: Sizes) -> Equations:
        raise NotImplementedError

    def release(self, keys: range) -> None:
        """Free whatever the rows with these keys hold."""


def params_dtype(params: Params) -> np.dtype:
    """The record that compiled code knows as `p`: the numbers in order, then the arrays."""
    names = sorted(params, key=lambda name: np.ndim(params[name]) > 0)
    fields = [(name, "f8", np.shape(params[name])) for name in names]
    return np.dtype(fields or [("unused", "f8", ())])


def params_holder(params: Params, *fields: tuple[str, Any, tuple[int, ...]]) -> Array:
    """One record with `p`, the same numbers again as the vector `values`, and further fields."""
    plain = np.dtype([("p", params_dtype(params)), *fields], align=True)
    count = sum(np.ndim(value) == 0 for value in params.values())
    members: dict[str, Any] = {
        **dict(plain.fields or ()),
        "values": (np.dtype(("f8", (count,))), 0),
    }
    layout: Any = {
        "names": list(members),
        "formats": [member[0] for member in members.values()],
        "offsets": [member[1] for member in members.values()],
    }
    holder = np.zeros(1, np.dtype(layout, align=True))
    for name, value in params.items():
        holder["p"][name] = value
    return holder
