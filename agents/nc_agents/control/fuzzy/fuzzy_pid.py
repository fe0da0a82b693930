"""The fuzzy PID: three rule tables correct a PID's gains, from the error and its change.

    Kp = kp + kp_range · table(3 e / error_span, 3 Δe / change_span) / 3,   and so for Ki and Kd

The printed tables treat upward and downward steps differently, and can turn a gain negative. With
`guarded`, a step down is read as the mirror of a step up, and no gain changes sign.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.fuzzy import engine
from nc_agents.control.fuzzy.engine import EDGE, Table, answer, fuzzify
from nc_agents.control.pid.law import errors, finish, integrate
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_envs.arrays import Record
from nc_envs.compiled import inlined

KP_TABLE = (
    (3, 3, 2, 2, 1, 0, 0),
    (3, 3, 2, 1, 1, 0, -1),
    (2, 2, 2, 1, 0, -1, -1),
    (2, 2, 1, 0, -1, -2, -2),
    (1, 1, 0, -1, -1, -2, -2),
    (1, 0, -1, -2, -2, -2, -3),
    (0, 0, -2, -2, -2, -3, -3),
)
KI_TABLE = (
    (-3, -3, -2, -2, -1, 0, 0),
    (-3, -3, -2, -1, -1, 0, 0),
    (-3, -2, -1, -1, 0, 1, 1),
    (-2, -2, -1, 0, 1, 2, 2),
    (-2, -1, 0, 1, 1, 2, 3),
    (0, 0, 1, 1, 2, 3, 3),
    (0, 0, 1, 2, 2, 3, 3),
)
KD_TABLE = (
    (1, -1, -3, -3, -3, -2, 1),
    (1, -1, -3, -2, -2, -1, 0),
    (0, -1, -2, -2, -1, -1, 0),
    (0, -1, -1, -1, -1, -1, 0),
    (0, 0, 0, 0, 0, 0, 0),
    (3, 1, 1, 1, 1, 1, 3),
    (3, 2, 2, 2, 1, 1, 3),
)


@inlined
def fuzzy_pid_law(seen: Record, gains: Record, state: Record) -> float:
    error, summed, slope, forward = errors(seen, gains, state)
    mirror = -math.copysign(EDGE, error) if gains.guarded else EDGE
    fuzzify(state, mirror * error / gains.error_span, mirror * slope / gains.change_span)
    ranges = (gains.kp_range, gains.ki_range, gains.kd_range)
    for i, base in enumerate((gains.kp, gains.ki, gains.kd)):
        corrected = base + gains.unit * ranges[i] * answer(state, state.tables[i]) / EDGE
        state.pid[i] = 0.0 if gains.guarded and corrected * base < 0 else corrected
    integral = integrate(state, state.pid[1] * summed)
    return finish(
        seen, gains, state, state.pid[0] * error + integral + state.pid[2] * slope + forward
    )


class FuzzyPID(PID):
    """A PID whose gains three fuzzy rule tables correct."""

    @dataclass(frozen=True)
    class Settings(PID.Settings):
        """
        Attributes:
            kp_table, ki_table, kd_table: Each as the `table` of `fuzzy`.
            error_span, change_span: The error and the change at which a table's edge is reached.
            kp_range, ki_range, kd_range: The largest corrections, in units of a cautious kp.
            guarded: False gives the printed law.
        """

        kp_table: Table = KP_TABLE
        ki_table: Table = KI_TABLE
        kd_table: Table = KD_TABLE
        error_span: float | None = tuned(1.0, 0.05, 5)
        change_span: float | None = tuned(0.5, 0.02, 5)
        kp_range: float | None = tuned(0.05, 0.003, 30)
        ki_range: float | None = tuned(0.005, 0.0003, 3)
        kd_range: float | None = tuned(0.05, 0.003, 30)
        guarded: bool = True

    step, traced, told = fuzzy_pid_law, ("pid",), "rule tables"

    def _memory(self) -> dict[str, Any]:
        given = self.settings.kp_table, self.settings.ki_table, self.settings.kd_table
        tables = np.array([engine.table_of(table) for table in given])
        return super()._memory() | engine.WORK | {"tables": tables, "pid": np.zeros(3)}
