"""Tours under way, a row each. The single env and the vector env both step one of these."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined
from nc_envs.streams import GOLDEN, open_streams, scramble
from nc_envs.threads import row_ranges, side_by_side
from nc_envs.tsp.distances import Geometry, distance
from nc_envs.tsp.instance import Instance, require_size
from nc_envs.tsp.layout import TourLayout
from nc_envs.tsp.tsplib import read

DEFAULT_CITIES, BLOCK = 20, 64
MAX_CELLS = 2**28  # rows times cities: an observation of 3 GB
ROW = np.dtype(
    [("first", "i4"), ("current", "i4"), ("count", "i4"), ("revisit", "?"), ("length", "f8")],
    align=True,
)
UNIT_SQUARE = Instance([[0.0, 0.0], [1.0, 1.0]])


class TourBatch:
    """The state of `rows` tours, on one given instance or on random cities."""

    def __init__(
        self,
        rows: int,
        cities: int | None,
        instance: Instance | str | Path | None,
        threads: int | None = 1,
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
        self.rows = np.zeros(rows, ROW)
        self.ranges = row_ranges(rows, threads)
        self.tours = np.zeros((n, rows), np.int32)  # a step is one line of memory
        self.obs = np.zeros((rows, self.layout.size), np.float32)
        if given is not None:
            self.obs[:, self.layout.coordinates] = given.features.ravel()

    def restart(self, mask: Array, seeds: Array, episodes: Array) -> Array:
        """Begin the masked rows' tours, and return every row's observation."""
        obs = np.empty_like(self.obs)

        def restart(_: int, part: slice) -> None:
            rows = self.obs[part], self.rows[part], mask[part], seeds[part], episodes[part]
            _restart(*rows, self.given is None)
            obs[part] = self.obs[part]

        side_by_side(restart, self.ranges)
        return obs

    def step(self, actions: Array) -> tuple[Array, Array, Array, bool]:
        """Visit a city in each row: observations, rewards, which rows are over, and if any is."""
        if actions.dtype.kind not in "iu" or actions.shape != self.rows.shape:
            raise ValueError(
                f"An action is one city's number for each of the {len(self.rows)} envs, "
                f"not {actions.dtype} of shape {actions.shape}."
            )
        cities = np.ascontiguousarray(actions, np.int64)
        if not _all_exist(cities, self.layout.cities):
            raise ValueError(f"An action is a city from 0 to {self.layout.cities - 1}: {actions}.")
        reward, over = np.empty(len(actions)), np.empty(len(actions), bool)
        obs = np.empty_like(self.obs)
        rows = self.obs, self.rows, cities, obs, reward, over
        problem = self.given is None, self.penalty, *(self.given or UNIT_SQUARE).geometry

        def step(_: int, part: slice) -> int:
            own: list[Any] = [*(array[part] for array in rows), self.tours, part.start, *problem]
            return _step(*own)

        if len(self.ranges) == 1:
            return obs, reward, over, _step(*rows, self.tours, 0, *problem) > 0
        return obs, reward, over, any(side_by_side(step, self.ranges))

    def path(self, row: int) -> Array:
        """The cities that the row has visited, in order."""
        return self.tours[: self.rows["count"][row], row].astype(np.int64)

    def instance(self, row: int) -> Instance:
        if self.given is not None:
            return self.given
        return Instance(self.obs[row, self.layout.coordinates].reshape(-1, 2), name="uniform")


@partial(compiled, nogil=True)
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


@partial(compiled, nogil=True)
def _step(
    obs: Array,
    rows: Array,
    cities: Array,
    shown: Array,
    reward: Array,
    over: Array,
    tours: Array,
    offset: int,
    random: bool,
    penalty: float,
    metric: int,
    points: Array,
    weights: Array,
) -> int:
    """The number of rows that are over. They are those of `tours` from `offset` on.

    `shown` gets a copy of `obs`, a block of rows at a time, while the block is in the cache.
    """
    n = obs.shape[1] // 3 - 2
    visited, first, current = 2 * n, 3 * n, 3 * n + 3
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
            tours[row.count, offset + i] = city
            row.current, row.count, obs[i, visited + city] = city, row.count + 1, 1.0
            _show(obs, i, current, city, n)
        row.length += cost
        reward[i], over[i] = 0.0 - cost, row.revisit or row.count == n
        ended += over[i]
        if (i + 1) % BLOCK == 0 or i + 1 == len(rows):
            _copy(obs[i - i % BLOCK : i + 1].ravel(), shown[i - i % BLOCK : i + 1].ravel())
    return ended


@compiled
def _all_exist(cities: Array, n: int) -> bool:
    exist = True
    for i in range(len(cities)):
        exist &= 0 <= cities[i] < n
    return exist


@inlined
def _copy(source: Array, target: Array) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inlined
def _show(obs: Array, i: int, at: int, city: int, n: int) -> None:
    obs[i, at] = (city + 1) / n
    obs[i, at + 1], obs[i, at + 2] = obs[i, 2 * city], obs[i, 2 * city + 1]


@inlined
def _straight(obs: Array, i: int, a: int, b: int) -> float:
    """The distance between the points that start at entries a and b of row i."""
    dx, dy = np.float64(obs[i, a]) - obs[i, b], np.float64(obs[i, a + 1]) - obs[i, b + 1]
    return math.sqrt(dx * dx + dy * dy)
