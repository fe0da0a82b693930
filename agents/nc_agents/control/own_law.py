"""A user's control law, written as one plain function, made into an agent."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from nc_agents.control.law import Law, Step, each_loop
from nc_agents.control.pid.law import GAINS, STATE, WIRING, finish
from nc_agents.control.pid.pairing import Loop
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined, jitable
from nc_envs.sources.snapshot import snapshot


def from_law(
    law: Callable[[Any, Any, Any], float],
    gains: Mapping[str, float | tuple[float, float, float]] | None = None,
    state: Mapping[str, Any] | None = None,
) -> type[PID]:
    """An agent class for `nc_agents.register`. `law(seen, gains, state)` gives a loop's command.

    Args:
        law: Plain Python. `seen` is the observation by slices, as in `seen.error[0, gains.output]`.
            `gains` also holds those of a tuned `pid`. The command is limited for you, and goes to
            the inner loop if the plant declares one.
        gains: Your own. Each is a fixed number, or `(start, low, high)` for `learn` to tune.
            Each is also a setting of the agent.
        state: What the law remembers, with its values at an episode's start: numbers or arrays.
    """
    gains, state = dict(gains or {}), dict(state or {})
    if taken := (gains.keys() & (GAINS | WIRING).keys()) | (state.keys() & STATE.keys()):
        raise ValueError(f"The name {min(taken)!r} belongs to the PID. Choose another.")
    declared = [(name, float | None, _setting(name, value)) for name, value in gains.items()]
    members = {
        "Settings": make_dataclass("Settings", declared, bases=(PID.Settings,), frozen=True),
        "function": staticmethod(snapshot(law)[0]),
        "memory": {name: np.array(value, float) for name, value in state.items()},
        "traced": tuple(state),
        "__doc__": law.__doc__ or "A user's law.",
        "__module__": law.__module__,
    }
    return type(law.__name__, (OwnLaw,), members)


def _setting(name: str, value: Any) -> Any:
    if np.ndim(value) == 0:
        return field(default=float(value))
    if np.shape(value) != (3,) or not (value[1] <= value[0] <= value[2] and value[1] < value[2]):
        raise ValueError(f"The gain {name} must be a number or (start, low, high), not {value}.")
    return tuned(*map(float, value))


@dataclass(frozen=True, eq=False)
class Interpreted(Law):
    def runner(self) -> Callable[..., None]:
        run = each_loop(self.step)
        return lambda *arrays: run(*(array.view(np.recarray) for array in arrays))


class OwnLaw(PID):
    function: ClassVar[Any]
    memory: ClassVar[dict[str, Array]]

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        name, step = type(self).__name__, _finished(self.function)
        gains, obs = (
            self._adopted(self._design.wired([Loop(0, 0, 1.0)])),
            np.full((1, self.layout.size), 0.1, np.float32),
        )
        self.law = Interpreted(step, self.law.blank, self.layout)
        try:  # in plain Python, where mistakes have clear errors
            with np.errstate(all="ignore"):
                self.law.controller(gains[None])(obs)
        except Exception as error:
            raise ValueError(f"The law {name} failed: {type(error).__name__}: {error}") from error
        try:
            (law := _Compiled(**vars(self.law))).controller(gains[None])(obs)
            self.law = law
        except Exception:  # Numba has many ways to say that it cannot compile something
            notice = "Numba cannot compile %s, so it runs in Python, and is tuned less widely."
            logging.getLogger("nc_envs").warning(notice, name)
            self.rehearsal = 0

    def _memory(self) -> dict[str, Any]:
        return super()._memory() | self.memory


@dataclass(frozen=True, eq=False)
class _Compiled(Law):
    def runner(self) -> Callable[..., None]:
        return _never_kept(self.step)


@cache
def _never_kept(step: Step) -> Callable[..., None]:
    return compiled(each_loop(step), None)


@cache
def _finished(function: Any) -> Step:
    own, helpers = snapshot(function)
    for helper in helpers:
        jitable(helper, boundscheck=True)
    return inlined(lambda seen, gains, state: finish(seen, gains, state, own(seen, gains, state)))
