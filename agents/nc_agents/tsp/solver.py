"""Agents that find a whole tour at once."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.tsp.instance import MAX_CITIES, Instance
from nc_envs.tsp.layout import TourLayout
lazy from nc_agents.tsp.local_search import improve


class Solver(Agent):
    """`solve` finds a tour of any instance, and `act` plays that tour out, without masks.

    A subclass states its limits and fills in `_solve`.
    """

    @dataclass(frozen=True)
    class Settings:
        polish: bool = False  # follow with 2-opt and Or-opt, which `label` then shows

    max_cities: ClassVar[int] = MAX_CITIES
    needs_coordinates: ClassVar[bool] = False
    needs_symmetry: ClassVar[bool] = False
    proves: ClassVar[bool] = False  # is each of its tours proven optimal?

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if not isinstance(interface.layout, TourLayout):
            raise UnsuitableError(f"{self.label} finds tours: it needs nc/TSP-v0.")
        self._require(interface.layout)
        self._given: Instance | None = None
        self._plans: dict[bytes, Array] = {}

    @property
    def label(self) -> str:
        """The name to show beside its tours."""
        name = self.name or re.sub("(?<=[a-z])(?=[A-Z])", "-", type(self).__name__).lower()
        return name + "+polish" * self.settings.polish

    def solve(self, instance: Instance) -> Array:
        """The cities in order, numbered from 0. The same seed gives the same tour.

        A network that fails returns what it settled on, which `instance.is_tour` rejects.
        """
        if not isinstance(instance, Instance):
            raise TypeError("solve takes an Instance: see nc_envs.tsp.read and Instance(points).")
        self._require(TourLayout.of(instance))
        tour = np.array(self._solve(instance, np.random.default_rng(self.seed)), np.int64)
        if self.settings.polish and instance.is_tour(tour):
            return improve(instance, tour)
        return tour

    def attach(self, env: Any) -> None:
        self._given = getattr(env.unwrapped, "options", {}).get("instance")
        self._plans = {}

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def _require(self, layout: TourLayout) -> None:
        if layout.cities > self.max_cities:
            limit = f"at most {self.max_cities:,} cities, not {layout.cities:,}"
            raise UnsuitableError(f"{self.label} takes {limit}.")
        if self.needs_coordinates and not layout.has_coordinates:
            raise UnsuitableError(f"{self.label} needs coordinates, and here is only a matrix.")
        if (self.needs_symmetry or self.settings.polish) and not layout.symmetric:
            raise UnsuitableError(f"{self.label} needs symmetric distances, and these are not.")

    def _act(self, obs: Array) -> Array:
        layout = self.interface.layout
        keys = [row.tobytes() for row in obs[:, layout.coordinates]]
        self._plans = {key: self._plan(key) for key in dict.fromkeys(keys)}
        steps = obs[:, layout.visited].sum(axis=1).astype(int)
        currents = layout.current_city(obs)
        return np.array(
            list(map(_next_city, map(self._plans.get, keys), steps, currents, strict=True))
        )

    def _plan(self, features: bytes) -> Array:
        """The tour for the cities that an observation shows."""
        if features in self._plans:
            return self._plans[features]
        if self._given is not None and self._given.features.tobytes() == features:
            return self.solve(self._given)
        if not self.interface.layout.has_coordinates:
            raise ValueError("An observation cannot hold a matrix: call agent.attach(env) first.")
        return self.solve(Instance(np.frombuffer(features, np.float32).reshape(-1, 2)))


def _next_city(tour: Any, step: int, current: int) -> int:
    """The city after the current one, so that the caller may choose where to start."""
    if step and tour[step - 1] != current:
        step = int(np.argmax(tour == current)) + 1
    return tour[step % len(tour)]


def shortest(instance: Instance, tours: Any) -> int:
    """Which of the tours is the shortest valid one, or the first if none is valid."""
    return int(np.argmin([instance.length(t) if instance.is_tour(t) else np.inf for t in tours]))


def spacing(matrix: Array) -> Array:
    """Each city's mean distance to the three nearest others that are not at the same place."""
    near = np.ma.masked_invalid(np.sort(np.where(matrix > 0.0, matrix, np.inf))[:, :3])
    return near.mean(axis=1).filled(matrix.max() or 1.0)
