"""Tours under way, a row each. The single env and the vector env both step one of these."""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined
from nc_envs.streams import GOLDEN, open_streams, scramble
from nc_envs.tsp.distances import Geometry, distance
from nc_envs.tsp.instance import Instance, require_size
from nc_envs.tsp.layout import TourLayout
from nc_envs.tsp.tsplib import read

DEFAULT_CITIES = 20
MAX_CELLS = 2**28  # rows times cities: an observation of 3 GB
ROW = np.dtype(
    [("first", "i4"), ("current", "i4"), ("count", "i4"), ("revisit", "?"), ("length", "f8")],
    align=True,
)
UNIT_SQUARE = Instance([[0.0, 0.0], [1.0, 1.0]])


class TourBatch:
    """The state of `rows` tours, on one given instance or on random cities."""

    def __init__(
        self, rows: int, cities: int | None, instance: Instance | str | Path | None
    ) -> None:
        given = read(instance) if isinstance(instance, str | Path) else instance
        if given is None:
            n = DEFAULT_CITIES if cities is None else cities
            require_size(n)
            self.layout = TourLayout(int(n))
            self.penalty = (n + 1) * math.sqrt(2.0)
        elif not isinstance(given, Instance):
            raise TypeError(f"instance must be a path or an Instance, not {type(given).__name__}.")
        elif cities not in (None, given.cities):
            raise ValueError(f"cities={cities}, but {given.name} has {given.cities} cities.")
        else:
            self.layout = TourLayout.of(given)
            self.penalty = given.penalty
        n = self.layout.cities
        if rows * n > MAX_CELLS:
            raise ValueError(f"{rows:,} envs of {n:,} cities are over {MAX_CELLS:,} cities in all.")
        self.given = given
        self.options = {"cities": n} if given is None else {"instance": given}
        self.observation_space = gym.spaces.Box(0.0, 1.0, (self.layout.size,), np.float32)
        self.action_space: gym.Space = gym.spaces.Discrete(n)
        self.rows = np.zeros(max(rows, 0), ROW)
        self.tours = np.zeros((n, len(self.rows)), np.int32)  # a step is one line of memory
        self.obs = np.zeros((len(self.rows), self.layout.size), np.float32)
        if given is not None:
            self.obs[:, self.layout.coordinates] = given.features.ravel()

    def restart(self, mask: Array, seeds: Array, episodes: Array) -> None:
        _restart(self.obs, self.rows, mask, seeds, episodes, self.given is None)

    def step(self, actions: Array) -> tuple[Array, Array, bool]:
        """Visit a city in each row. Return rewards, which rows are over, and whether any is."""
        if actions.dtype.kind not in "iu" or actions.shape != self.rows.shape:
            raise ValueError(
                f"An action is one city's number for each of the {len(self.rows)} envs, "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        reward, over = np.empty(len(actions)), np.empty(len(actions), bool)
        geometry = (self.given or UNIT_SQUARE).geometry
        cities = np.ascontiguousarray(actions, np.int64)
        state = self.obs, self.rows, self.tours
        ended = _step(*state, cities, reward, over, self.given is None, self.penalty, *geometry)
        if ended < 0:
            raise ValueError(f"An action is a city from 0 to {self.layout.cities - 1}: {actions}.")
        return reward, over, ended > 0

    def path(self, row: int) -> Array:
        """The cities that the row has visited, in order."""
        return self.tours[: self.rows["count"][row], row].astype(np.int64)

    def instance(self, row: int) -> Instance:
        if self.given is not None:
            return self.given
        return Instance(self.obs[row, self.layout.coordinates].reshape(-1, 2), name="uniform")


@compiled
def _restart(
    obs: Array, rows: Array, mask: Array, seeds: Array, episodes: Array, random: bool
) -> None:
    n = obs.shape[1] // 3 - 2
    stream = np.empty(1, np.uint64)
    for i in range(len(rows)):
        if not mask[i]:
            continue
        rows[i].count, rows[i].length, rows[i].revisit = 0, 0.0, False
        obs[i, 2 * n :].fill(0.0)
        if random:  # 24 bits each, so that the float32 observation is the instance exactly
            open_streams(stream, seeds[i], episodes[i])
            key = stream[0]
            for k in range(2 * n):
                bits = scramble(key + np.uint64(k + 1) * GOLDEN) >> np.uint64(40)
                obs[i, k] = np.float32(np.int32(bits)) * np.float32(2.0**-24)


@compiled
def _step(
    obs: Array,
    rows: Array,
    tours: Array,
    cities: Array,
    reward: Array,
    over: Array,
    random: bool,
    penalty: float,
    metric: int,
    points: Array,
    weights: Array,
) -> int:
    """The number of rows that are over, or −1, with nothing changed, if a city does not exist."""
    n = obs.shape[1] // 3 - 2
    visited, first, current = 2 * n, 3 * n, 3 * n + 3
    if cities.min() < 0 or cities.max() >= n:
        return -1
    geometry, ended = Geometry(metric, points, weights), 0
    for i in range(len(rows)):
        row, city, cost = rows[i], cities[i], 0.0
        if row.revisit or row.count == n:
            pass
        elif obs[i, visited + city]:
            row.revisit, cost = True, penalty
        else:
            if row.count == 0:
                row.first = city
                _show(obs, i, first, city, n)
            elif random:
                cost = _straight(obs, i, current + 1, 2 * city)
            else:
                cost = distance(geometry, row.current, city)
            if row.count == n - 1 and random:
                cost += _straight(obs, i, first + 1, 2 * city)
            elif row.count == n - 1:
                cost += distance(geometry, city, row.first)
            tours[row.count, i] = city
            row.current, row.count, obs[i, visited + city] = city, row.count + 1, 1.0
            _show(obs, i, current, city, n)
        row.length += cost
        reward[i], over[i] = 0.0 - cost, row.revisit or row.count == n
        ended += over[i]
    return ended


@inlined
def _show(obs: Array, i: int, at: int, city: int, n: int) -> None:
    obs[i, at] = (city + 1) / n
    obs[i, at + 1], obs[i, at + 2] = obs[i, 2 * city], obs[i, 2 * city + 1]


@inlined
def _straight(obs: Array, i: int, a: int, b: int) -> float:
    """The distance between the points that start at entries a and b of row i."""
    dx, dy = np.float64(obs[i, a]) - obs[i, b], np.float64(obs[i, a + 1]) - obs[i, b + 1]
    return math.sqrt(dx * dx + dy * dy)
