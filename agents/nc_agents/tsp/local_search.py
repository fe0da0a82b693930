"""Nearest-neighbour tours, and their improvement by 2-opt and Or-opt over neighbour lists."""

from typing import NamedTuple

import numpy as np

from nc_agents.tsp.neighbours import candidate_lists, neighbour_lists
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined, jitable
from nc_envs.tsp.distances import Geometry, distance
from nc_envs.tsp.instance import Instance

LONGEST_SEGMENT = 3  # that Or-opt moves
KICK_SPAN = 50  # the longest stretch that a kick moves
SHRINK = 1.0 - 1e-12  # a gain must beat rounding error, or moves could go round for ever


class Search(NamedTuple):
    tour: Array
    place: Array  # of each city in the tour
    waiting: Array  # a stack of the cities still to be looked at, with its height at the end
    is_waiting: Array


def nearest_neighbour(instance: Instance) -> Array:
    """From city 0, always go to the nearest unvisited city. Ties go to the lowest number."""
    return _nearest_neighbour(instance.geometry, neighbour_lists(instance))


def improve(instance: Instance, tour: Array, kicks: int = 0, seed: int = 0) -> Array:
    """A tour of a symmetric instance, no longer than `tour`, by 2-opt and Or-opt moves.

    Each kick then swaps two adjacent stretches and searches on, and is kept unless it lost.
    """
    n = instance.cities
    if n < 4:
        return tour
    waiting = np.append(tour, n)
    search = Search(tour.copy(), np.argsort(tour), waiting, np.ones(n, bool))
    span = min(KICK_SPAN, (n - 2) // 2) + 1
    plan = np.random.default_rng(seed).integers([0, 1, 1], [n, span, span], (kicks, 3))
    return _iterate(instance.geometry, candidate_lists(instance), search, plan)


@compiled
def _nearest_neighbour(geometry: Geometry, near: Array) -> Array:
    tour, visited = np.zeros(len(near), np.int64), np.zeros(len(near), np.bool_)
    everyone = np.arange(len(near))
    for k in range(1, len(near)):
        here = tour[k - 1]
        visited[here] = True
        gap, tour[k] = _closest(geometry, here, near[here], visited)
        if gap >= distance(geometry, here, near[here, -1]):
            gap, tour[k] = _closest(geometry, here, everyone, visited)
    return tour


@jitable
def _closest(geometry: Geometry, here: int, cities: Array, visited: Array) -> tuple[float, int]:
    least, best = np.inf, 0
    for city in cities:
        if not visited[city]:
            gap = distance(geometry, here, city)
            if gap < least or (gap == least and city < best):
                least, best = gap, city
    return least, best


@compiled
def _iterate(geometry: Geometry, near: Array, search: Search, kicks: Array) -> Array:
    tour, n = search.tour, len(search.tour)
    _descend(geometry, near, search)
    kept, kept_place = tour.copy(), search.place.copy()
    for start, one, two in kicks:
        a, b = tour[start], tour[(start + 1) % n]
        c, d = tour[(start + one) % n], tour[(start + one + 1) % n]
        e, f = tour[(start + one + two) % n], tour[(start + one + two + 1) % n]
        gain = _swap(geometry, search, a, b, e, f)
        gain += _swap(geometry, search, a, e, d, c) + _swap(geometry, search, e, c, b, f)
        if gain + _descend(geometry, near, search) >= 0.0:
            _copy(tour, kept, search.place, kept_place)
        else:
            _copy(kept, tour, kept_place, search.place)
    return kept


@jitable
def _copy(tour: Array, to_tour: Array, place: Array, to_place: Array) -> None:
    for k in range(len(tour)):
        to_tour[k], to_place[k] = tour[k], place[k]


@jitable
def _descend(geometry: Geometry, near: Array, search: Search) -> float:
    """Improve around the waiting cities until none is left, and return the gain."""
    gain = 0.0
    while search.waiting[-1]:
        search.waiting[-1] -= 1
        city = search.waiting[search.waiting[-1]]
        search.is_waiting[city] = False
        for way in range(-1, 2, 2):
            gain += _two_opt(geometry, near, search, city, way)
            gain += _or_opt(geometry, near, search, city, way)
    return gain


@inlined
def _two_opt(geometry: Geometry, near: Array, search: Search, a: int, way: int) -> float:
    """Join a to a neighbour c, and their successors b and d to each other, if that gains."""
    b = _beside(search, a, way)
    ab = distance(geometry, a, b)
    for k in range(near.shape[1]):
        c = near[a, k]
        ac = distance(geometry, a, c)
        if ac >= ab:
            break
        d = _beside(search, c, way)
        if d != a and ac + distance(geometry, b, d) < SHRINK * (ab + distance(geometry, c, d)):
            return _swap(geometry, search, a, b, c, d)
    return 0.0


@inlined
def _or_opt(geometry: Geometry, near: Array, search: Search, first: int, way: int) -> float:
    """Move a short segment that begins at `first` beside one of its neighbours, if that gains."""
    n, before, after = len(near), _beside(search, first, -way), first
    for size in range(1, min(LONGEST_SEGMENT, n - 4) + 1):
        last, after = after, _beside(search, after, way)
        cut = distance(geometry, before, first) + distance(geometry, last, after)
        bridge = distance(geometry, before, after)
        for k in range(near.shape[1]):
            c = near[first, k]
            link = distance(geometry, first, c)
            if link >= cut - bridge:
                break
            for side in range(-1, 2, 2):
                d = _beside(search, c, side * way)
                u, v = (c, d) if side == 1 else (d, c)
                ahead = (search.place[u] - search.place[first]) * way % n
                if ahead < size or ahead == n - 1:
                    continue  # the edge touches the segment
                added = bridge + link + distance(geometry, last, d)
                if added < SHRINK * (cut + distance(geometry, c, d)):
                    gain = _swap(geometry, search, before, first, u, v)
                    gain += _swap(geometry, search, before, u, after, last)
                    return gain + (_swap(geometry, search, u, last, first, v) if side == 1 else 0.0)
    return 0.0


@inlined
def _beside(search: Search, city: int, way: int) -> int:
    at = search.place[city] + way
    return search.tour[0 if at == len(search.tour) else at]


@jitable
def _swap(geometry: Geometry, search: Search, a: int, b: int, c: int, d: int) -> float:
    """Replace the edges a→b and c→d, which run the same way, by a–c and b–d. Return the gain."""
    tour, place, waiting, is_waiting = search
    n = len(tour)
    i, j = (place[b], place[c]) if _beside(search, a, 1) == b else (place[c], place[b])
    size = (j - i) % n + 1
    if 2 * size > n:  # reversing the rest gives the same round
        i, j, size = (j + 1) % n, (i - 1) % n, n - size
    for _ in range(size // 2):
        tour[i], tour[j] = tour[j], tour[i]
        place[tour[i]], place[tour[j]] = i, j
        i, j = 0 if i == n - 1 else i + 1, n - 1 if j == 0 else j - 1
    for city in (a, b, c, d):
        if not is_waiting[city]:
            is_waiting[city], waiting[waiting[-1]] = True, city
            waiting[-1] += 1
    removed = distance(geometry, a, b) + distance(geometry, c, d)
    return removed - distance(geometry, a, c) - distance(geometry, b, d)
