"""The fuzzy controller: a rule table on the error and its change, with an integral beside it.

    E = 3 kp e / error_span,   EC = 3 kd Δe / change_span,   u = output_span · table(E, EC) / 1.5

The integral and the feed-forward are those of `pid`; `ki=0` leaves the textbook's fuzzy PD. With
three equal spans, the default table has a half to the whole of the gain of that PD controller.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.engine import EDGE, Table, answer, fuzzify
from nc_agents.control.pid.law import finish, terms
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_envs.arrays import Record
from nc_envs.compiled import inlined

SUMS = np.add.outer(np.arange(-3, 4), np.arange(-3, 4))
TABLE: Table = tuple(map(tuple, (np.sign(SUMS) * ((np.abs(SUMS) + 1) // 2)).tolist()))


@inlined
def scaled(seen: Record, gains: Record, state: Record) -> tuple[float, float, float]:
    """E, EC, and the rest of the command. Where one passes ±3, both shrink, to keep their ratio."""
    proportional, integral, derivative, forward = terms(seen, gains, state)
    error, change = proportional / gains.error_span, derivative / gains.change_span
    shrink = EDGE / max(abs(error), abs(change), 1.0)
    return error * shrink, change * shrink, integral + forward


@inlined
def gain(gains: Record) -> float:
    """The command for each unit of the table's output."""
    return gains.output_span / 1.5


@inlined
def fuzzy_law(seen: Record, gains: Record, state: Record) -> float:
    error, change, rest = scaled(seen, gains, state)
    fuzzify(state, error, change)
    return finish(seen, gains, state, gain(gains) * answer(state, state.table) + rest)


class Fuzzy(PID):
    """A fuzzy rule table on the error and its change, with an integral beside it."""

    @dataclass(frozen=True)
    class Settings(PID.Settings):
        """
        Attributes:
            table: A row for each label of the error, of seven labels: "NB" to "PB", or −3 to 3.
            error_span, change_span: The P and D terms at which the table's edge is reached.
            output_span: The command where the table gives 1.5.
        """

        table: Table = TABLE
        error_span: float | None = tuned(4.0, 0.3, 60)
        change_span: float | None = tuned(4.0, 0.3, 60)
        output_span: float | None = tuned(4.0, 0.3, 60)

    step, traced, told = fuzzy_law, ("levels",), "a rule table"

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | engine.WORK | {"table": engine.table_of(self.settings.table)}
