"""What is where in the observation of `nc/TSP-v0`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nc_envs.arrays import Array
lazy from nc_envs.tsp.instance import Instance


@dataclass(frozen=True)
class TourLayout:
    """The named slices of an observation, whose entries all lie from 0 to 1."""

    cities: int
    has_coordinates: bool = True
    symmetric: bool = True

    @classmethod
    def of(cls, instance: Instance) -> Self:
        return cls(instance.cities, instance.weights is None, instance.symmetric)

    @property
    def coordinates(self) -> slice:
        """x and y of each city in turn: `Instance.features`."""
        return slice(0, 2 * self.cities)

    @property
    def visited(self) -> slice:
        return slice(2 * self.cities, 3 * self.cities)

    @property
    def first(self) -> slice:
        """The first city's (number + 1) / cities, x and y. All are zero before the first step."""
        return slice(3 * self.cities, 3 * self.cities + 3)

    @property
    def current(self) -> slice:
        """The same for the current city."""
        return slice(3 * self.cities + 3, self.size)

    @property
    def size(self) -> int:
        return 3 * self.cities + 6

    def mask(self, obs: Any) -> Any:
        """True where a city is allowed, for one observation or a batch, as array or tensor."""
        return obs[..., self.visited] < 0.5

    def current_city(self, obs: Array) -> Array:
        """The current city's number, or −1 before the first step."""
        return np.rint(obs[..., self.current.start] * self.cities).astype(np.int64) - 1
