"""A CMAC beside a feedback controller, whose output teaches it the feed-forward.

    u = CMAC(r) + feedback + linear feed-forward,   Δw = rate · feedback / g   in the g active cells

The feedback is the PID's, which `ki=0` makes the textbook's PD. Practice on the twin fills the
table before the first episode. The step is normalised by the error, so transients teach little.
"""

from dataclasses import dataclass
from typing import Any

from nc_agents.control.adaptation import Guards, calm, held, pace, practise
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import ahead, drive, saturate, terms
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_agents.networks import cmac
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.tracking.observation import wrap


@inlined
def share_out(table: Record, start: Array, gains: Record, change: float) -> None:
    """Move the table's last answer by `change`, within the guards."""
    for row in table.active:
        moved = table.weights[row, 0] - start[row, 0]
        table.weights[row, 0] = start[row, 0] + held(gains, moved, change / len(table.active))


@inlined
def cmac_law(seen: Record, gains: Record, state: Record) -> float:
    proportional, integral, derivative, forward = terms(seen, gains, state)
    place = wrap(ahead(seen, gains.output, gains.forward_lead), gains.turn)
    state.recalled = cmac.forward(state.table, (place,))[0]
    wanted = state.recalled + proportional + integral + derivative + forward
    u = saturate(gains, state, wanted, gains.limit)
    if gains.rate:
        step = pace(gains, u - state.recalled - forward, 0.0) * calm(seen, gains)
        state.change = gains.momentum * state.change + step
        share_out(state.table, gains.table, gains, state.change)
    return drive(seen, gains, state, u)


class CMACPID(PID):
    """A CMAC that learns the feed-forward from a feedback controller's output."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            levels: Into how many the reference's range is cut.
            generalisation: The cells that are active at once.
            extent: The table covers references within ± this.
        """

        rate: float | None = tuned(0.01, 0.001, 1)
        levels: int = within(48, 1, 2_000, search=(16, 128))
        generalisation: int = within(12, 1, 200, search=(4, 24))
        extent: float = within(1.0, 1e-9, 1e9)

    step, rates, traced = cmac_law, ("rate",), ("recalled", "table")

    def _memory(self) -> dict[str, Any]:
        s = self.settings
        table = cmac.network(-s.extent, s.extent, levels=s.levels, generalisation=s.generalisation)
        return super()._memory() | {"table": table, "recalled": 0.0, "change": 0.0}

    def _teach(self, gains: Array, design: Design) -> None:
        with design.free(60 * design.horizon) as free:
            practise(free, design.on(free, self.law), gains, 0.02)
