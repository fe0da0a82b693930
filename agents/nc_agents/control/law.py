"""A control law, written once, and run compiled over a batch of episodes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled
from nc_envs.digest import PACKAGES, source_digest
from nc_envs.tracking.layout import Layout

Step = Callable[..., Any]


def record(values: Mapping[str, Any]) -> Array:
    """The values as one record. A named tuple, such as a network, becomes a record within it.

    Compiled code reads a record's fields as it does a tuple's, so `bp.forward(state.net, x)` works.
    """
    parts = {
        name: record(value._asdict()) if hasattr(value, "_asdict") else np.asarray(value)
        for name, value in values.items()
    }
    whole = np.zeros((), np.dtype([(n, p.dtype, p.shape) for n, p in parts.items()], align=True))
    for name, part in parts.items():
        whole[name] = part
    return whole


@dataclass(frozen=True, eq=False)
class Law:
    """Without a `model`, `step(seen, gains, state)` returns the action of the input `gains.input`.

    Inputs that no loop drives stay at rest. With a `model`, there is one set of gains, and
    `step(seen, model, gains, state, action)` sets all inputs. `seen` is the observation as a
    record. Each episode's state begins as `blank`, but that a network in it takes the weights that
    the gains hold under its name.
    """

    step: Step
    blank: Array
    layout: Layout
    model: Array | None = None

    @property
    def networks(self) -> list[str]:
        fields: Any = self.blank.dtype.fields
        return [name for name, (kind, *_) in fields.items() if "weights" in (kind.names or ())]

    def controller(self, gains: Array) -> Controller:
        """Begin an episode for each row of `gains` `(episodes, loops)`."""
        return Controller(self, gains)

    def runner(self) -> Callable[..., None]:
        """`run(seen, gains, state, actions)`, over a batch."""
        if self.model is None:
            return _kept(each_loop, self.step)
        return partial(_kept(_all_inputs, self.step), self.model)


class Controller:
    """Called with a batch of observations, it gives the actions and moves its `state` on."""

    def __init__(self, law: Law, gains: Array) -> None:
        self.gains, self.state = gains, np.full(gains.shape, law.blank)
        for name in law.networks:
            self.state[name]["weights"] = gains[name]
        self._run, self._seen = law.runner(), law.layout.dtype
        self._rest = np.tile(np.array(law.layout.rest, np.float32), (len(gains), 1))

    def __call__(self, obs: Array) -> Array:
        actions = self._rest.copy()
        self._run(obs.view(self._seen), self.gains, self.state, actions)
        return actions


def each_loop(step: Step) -> Callable[..., None]:
    def run(seen: Array, gains: Array, state: Array, actions: Array) -> None:
        for i in range(len(gains)):
            for loop in range(gains.shape[1]):
                action = step(seen[i, 0], gains[i, loop], state[i, loop])
                if not math.isnan(action):  # a law that has diverged leaves its input at rest
                    actions[i, gains[i, loop].input] = action

    return run


def _all_inputs(step: Step) -> Callable[..., None]:
    def run(model: Array, seen: Array, gains: Array, state: Array, actions: Array) -> None:
        for i in range(len(gains)):
            step(seen[i, 0], model[0], gains[i, 0], state[i, 0], actions[i])

    return run


@cache
def _kept(over_batch: Callable[[Step], Step], step: Step) -> Callable[..., None]:
    """Only our own laws are kept on disk. Sums may be reordered, which lets them use vectors."""
    ours = step.__module__.partition(".")[0] in PACKAGES
    variant = f"{source_digest(step.__module__)} {step.__qualname__}" if ours else None
    return compiled(over_batch(step), variant, fastmath={"reassoc", "contract"})
