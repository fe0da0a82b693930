"""An expert controller EC, a CMAC controller NC that it teaches, and a monitor between them.

| Mode | Who drives | It ends when |
|---|---|---|
| 0 | EC, while NC learns to give the same commands | they agree within `trust`: to mode 1 |
| 1 | both, with NC's share rising over `handover` samples | the share is whole: to mode 2 |
| 2 | NC alone | an error lingers above `tolerance`: back to mode 0 |

A disagreement above `alarm` also ends modes 1 and 2 at once. Whenever EC takes over, its integral
is first set so that it goes on from the last input, without a jump.

NC is the linear feed-forward plus two tables: one on the reference, and one on the error and its
change, finely divided near zero.
"""

import math
from dataclasses import dataclass
from typing import Any

from nc_agents.control.adaptation import Guards, pace, practise
from nc_agents.control.expert.expert_pid import ExpertPID, consult
from nc_agents.control.pid.cmac_pid import share_out
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import ahead, finish
from nc_agents.networks import cmac
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.observation import wrap

EC, BOTH, NC = range(3)
MEMORY = 0.25  # the weight of the newest sample in the monitor's averages


@inlined
def monitored_law(seen: Record, gains: Record, state: Record) -> float:
    proportional, integral, derivative, forward = consult(seen, gains, state)
    expert = clip(proportional + integral + derivative + forward, -gains.limit, gains.limit)
    place = wrap(ahead(seen, gains.output, gains.forward_lead), gains.turn)
    network = forward + cmac.forward(state.holding, (place,))[0]
    network += cmac.forward(state.moving, (_fine(proportional), _fine(derivative)))[0]
    miss = expert - clip(network, -gains.limit, gains.limit)
    before = state.mode
    _monitor(gains, state, seen.error[0, gains.output], miss / gains.unit)
    if state.mode != NC and gains.rate:
        step = pace(gains, miss, 0.0)
        share_out(state.holding, gains.holding, gains, (1 - gains.moving_share) * step)
        share_out(state.moving, gains.moving, gains, gains.moving_share * step)
    if before == BOTH and state.mode == EC:
        state.integral += state.gap
    state.gap = -state.share * miss
    wanted = proportional + state.integral + derivative + forward + state.gap
    if state.mode == NC:
        state.integral += state.gap
    return finish(seen, gains, state, wanted)


@inlined
def _fine(value: float) -> float:
    return value / (abs(value) + 0.3)


@inlined
def _monitor(gains: Record, state: Record, error: float, miss: float) -> None:
    state.disagreement += MEMORY * (abs(miss) - state.disagreement)
    lingering = abs(error) if abs(error) > 0.8 * state.last_size else 0.0
    state.lingering += MEMORY * (lingering - state.lingering)
    state.last_size = abs(error)
    if abs(miss) > gains.alarm or state.lingering > gains.tolerance:
        state.share = 0.0
    elif state.mode == NC or state.disagreement < gains.trust:
        state.share = min(state.share + 1 / gains.handover, 1.0)
    state.mode = EC if state.share == 0 else NC if state.share > 1 - 1e-9 else BOTH


class Monitored(ExpertPID):
    """An expert that teaches a CMAC, hands over to it, and takes over again when it falters."""

    @dataclass(frozen=True)
    class Settings(Guards, ExpertPID.Settings):
        """The monitor's limits are not tuned, since it would then never hand over.

        Each is a scaled error. A disagreement is made one by dividing it by a cautious gain.

        Attributes:
            trust, handover, tolerance, alarm: See the module's table.
        """

        rate: float = within(0.5, 0, 2, search=(0.1, 1))
        dead_zone: float = within(0.0005, 0, 10)
        leak: float = within(0.0005, 0, 1)
        trust: float = within(0.03, 0, math.inf, search=(0.005, 0.1))
        handover: int = within(6, 1, 10**6, search=(2, 20))
        tolerance: float = within(0.01, 0, math.inf, search=(0.005, 0.1))
        alarm: float = within(0.1, 0, math.inf, search=(0.02, 0.5))

    step, rates = monitored_law, ("rate",)
    traced = ("mode", "share", "disagreement", "lingering")

    def _memory(self) -> dict[str, Any]:
        tables = {
            "holding": cmac.network(-1, 1, levels=48, generalisation=12),
            "moving": cmac.network([-1, -1], [1, 1], levels=73, generalisation=8),
        }
        monitor = dict.fromkeys(("mode", "share", "gap", "lingering", "last_size"), 0.0)
        return super()._memory() | tables | monitor | {"disagreement": 0.1}

    def _initial(self) -> dict[str, Any]:
        return super()._initial() | {"moving_share": 0.05}

    def _teach(self, gains: Array, design: Design) -> None:
        pupil = gains.copy()
        pupil["trust"], pupil["moving_share"] = 0.0, 0.8
        with design.free(60 * design.horizon) as free:
            practise(free, design.on(free, self.law), pupil, 0.3)
        for name in self.law.networks:
            gains[name] = pupil[name]
