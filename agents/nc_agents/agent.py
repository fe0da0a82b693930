"""The protocol that every controller follows: learn, reset, act, save."""

from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

import nc_agents.storage as storage
from nc_agents.experience import EnvLike, Experience
from nc_agents.interface import Interface
from nc_envs.arrays import Array

FORMAT = 1


class UnsuitableError(ValueError):
    """The agent cannot serve this env. The message says why."""


class Agent:
    """A controller. Build one with `nc_agents.make`.

    A subclass declares its `Settings`, raises `UnsuitableError` from `__init__` where it must, and
    fills in the methods below `save`. Its docstring's first line describes it in listings.
    """

    @dataclass(frozen=True)
    class Settings:
        """No settings."""

    name: str = ""  # as registered; `make` sets it
    oracle: ClassVar[bool] = False  # is it handed the plant's equations?
    stateful: ClassVar[bool] = True  # does `act` remember anything of its episodes?
    data_files: ClassVar[tuple[Path, ...]] = ()  # shipped files that its results depend on

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        self.interface, self.settings, self.seed = interface, settings, seed
        self.rng = np.random.default_rng(seed)
        self.steps_used = 0
        self.failures = 0  # episodes that terminated while it learned, in this process
        self.curve: list[tuple[int, float]] = []  # (steps used, mean return of training episodes)
        self._episodes = 0

    def learn(
        self, env: EnvLike, steps: int = 100_000, progress: bool | Callable[[int], None] = False
    ) -> Self:
        """Do all that comes before scoring, in at most `steps` plant transitions.

        `env` is an id, an env or a function that makes one. Calling again continues. `progress` is
        True for a progress bar, or a function that is given the steps used so far.
        """
        with Experience(env, steps, self.rng, progress) as experience:
            self.interface.require_match(experience.interface)
            try:
                self._learn(experience)
            finally:
                self.curve += [(self.steps_used + at, mean) for at, mean in experience.curve]
                self.steps_used += experience.used
                self.failures += experience.failures
                self._episodes = 0
        return self

    def reset(self, n: int = 1) -> None:
        """Begin `n` independent episodes, from the state that `learn` left."""
        self._reset(n)
        self._episodes = n

    def act(self, obs: Any) -> Any:
        """The action for one observation, or a batch of actions for a batch. It never explores."""
        batch, single = self.interface.as_batch(obs)
        if not self._episodes:
            self.reset(len(batch))
        elif self.stateful and len(batch) != self._episodes:
            raise ValueError(
                f"Got {len(batch)} observations after reset({self._episodes}): "
                f"call reset({len(batch)}) to begin that many episodes."
            )
        actions = self._act(batch)
        return actions[0] if single else actions

    def save(self, path: str | Path) -> None:
        """Write the agent to one file, which `nc_agents.load` opens."""
        header = {
            "name": self.name,
            "settings": asdict(self.settings),
            "seed": self.seed,
            "interface": self.interface.to_json(),
            "steps_used": self.steps_used,
            "curve": self.curve,
        }
        storage.write(path, "agent", FORMAT, header, self._arrays())

    @property
    def adaptive(self) -> bool:
        """Does it go on learning inside `act`? An agent that can has the setting `adapt`."""
        return getattr(self.settings, "adapt", False)

    def frozen(self) -> Self:
        """The same tuned agent with its adaptation switched off. This one stays as it is."""
        twin = copy(self)
        twin._episodes, twin.curve, twin.rng = 0, list(self.curve), deepcopy(self.rng)
        if self.adaptive:
            twin.settings = replace(self.settings, adapt=False)
        return twin

    def signals(self) -> dict[str, Array]:
        """Its gains, weights and modes after the last `act`, each as `(episodes, values)`."""
        return {}

    def attach(self, env: Any) -> None:
        """Name the env or vector env that is about to be controlled.

        Only oracles, which read its state, and tour solvers, which read its instances, look at it.
        """

    def _learn(self, experience: Experience) -> None:
        """Learn from the counted steps."""

    def _reset(self, n: int) -> None:
        """Set up the controller state of `n` episodes."""

    def _act(self, obs: Array) -> Array:
        """Fresh actions for a batch of observations."""
        raise NotImplementedError

    def _arrays(self) -> dict[str, Array]:
        """All that `learn` found."""
        return {}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        """Take back what `_arrays` gave."""
