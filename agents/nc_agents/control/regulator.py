"""What every agent with a compiled law shares: its settings become the gains that the law reads."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, ClassVar, Literal, get_args, get_origin

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.control.law import Law, Step, record
from nc_agents.interface import Interface
from nc_agents.tuning import Knob, between, factor_between, shifted
from nc_envs.arrays import Array
from nc_envs.tracking.layout import Layout


def tuned(start: float, low: float, high: float) -> Any:
    """A setting that, unless it is given, `learn` searches from `start` between `low` and `high`.

    A range of a factor of ten or more is searched by factors, and any size may then be given.
    """
    wide = 0 < 10 * low <= high
    move = factor_between(low, high) if wide else between(low, high, 0.7)
    limits = (0, 1e6) if wide else (low, high)
    return field(default=None, metadata={"limits": limits, "start": start, "move": move})


class Regulator(Agent):
    """A subclass gives its `step`, and says what its state holds.

    Each numeric setting is a field of `gains`, and a choice among words is there as its index.
    """

    step: ClassVar[Step]
    rates: ClassVar[tuple[str, ...]] = ()  # the gains that are zero when adaptation is off
    traced: ClassVar[tuple[str, ...]] = ()  # the fields of the state that `signals` shows

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if not isinstance(interface.layout, Layout):
            raise UnsuitableError(
                "This controller needs a tracking env, with its observation unchanged."
            )
        self.layout: Layout = interface.layout
        self.law = Law(type(self).step, record(self._memory()), self.layout)
        self.gains: Any = None
        self._tuned = False

    def _memory(self) -> dict[str, Any]:
        """The state at an episode's start: numbers, arrays and networks."""
        raise NotImplementedError

    def _shaped(self) -> dict[str, Array]:
        """For each network, the indices of the weights that the gain search moves."""
        return {}

    def _given(self) -> dict[str, float]:
        """The gains that the settings fix."""
        given = {}
        for one in fields(self.settings):
            value = getattr(self.settings, one.name)
            if get_origin(one.type) is Literal:
                given[one.name] = float(get_args(one.type).index(value))
            elif isinstance(value, int | float):
                given[one.name] = float(value)
        return given if self.adaptive else given | dict.fromkeys(self.rates, 0.0)

    def _free(self) -> dict[str, Mapping[str, Any]]:
        """The settings that are left to the search."""
        declared = {one.name: one.metadata for one in fields(self.settings)}
        return {n: how for n, how in declared.items() if "move" in how and n not in self._given()}

    def _initial(self) -> dict[str, Any]:
        """One loop's gains before any search."""
        weights = {name: self.law.blank[name]["weights"] for name in self.law.networks}
        return {name: how["start"] for name, how in self._free().items()} | self._given() | weights

    def _knobs(self, gains: Array) -> list[Knob]:
        moves: list[Any] = [(name, (), how["move"]) for name, how in self._free().items()]
        moves += [(name, (i,), shifted(0.1)) for name, at in self._shaped().items() for i in at]
        return [
            Knob(name, (loop, *at), move) for loop in range(len(gains)) for name, at, move in moves
        ]

    def _reset(self, n: int) -> None:
        if self.gains is None:
            raise RuntimeError(f"{self.name} must learn first.")
        gains = np.tile(self.gains, (n, 1))
        for name in () if self.adaptive else self.rates:
            gains[name] = 0.0
        self._control = self.law.controller(gains)

    def _act(self, obs: Array) -> Array:
        return self._control(obs)

    def signals(self) -> dict[str, Array]:
        if not self._episodes:
            raise RuntimeError("There are no signals before the first act.")
        shown = {name: self._control.state[name] for name in self.traced}
        for name in set(shown) & set(self.law.networks):
            shown[f"{name} weights"] = shown.pop(name)["weights"]
        return {name: np.array(v, float).reshape(self._episodes, -1) for name, v in shown.items()}

    def _arrays(self) -> dict[str, Array]:
        return {name: self.gains[name] for name in self.gains.dtype.names} if self._tuned else {}

    def _fill(self, gains: Array, arrays: Mapping[str, Array]) -> None:
        """Take the stored values of the gains that the settings leave open."""
        for name in set(gains.dtype.names or ()) - self._given().keys():
            gains[name] = arrays[name]
        for name, how in self._free().items():
            low, high = how["limits"]
            if not np.all((low - 1e-9 <= gains[name]) & (gains[name] <= high + 1e-9)):
                raise IndexError(f"{name} is outside its limits")
        self.gains, self._tuned = gains, True
