"""For each city, the few others that a short tour is likely to join it to."""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance, unit_square

NEIGHBOURS = 12


def neighbour_lists(instance: Instance) -> Array:
    """Each city's nearest others, nearest first: (n, count)."""
    n, count = instance.cities, min(NEIGHBOURS, instance.cities - 1)
    if instance.weights is not None:
        near = np.array([np.argsort(row)[: count + 1].copy() for row in instance.weights])
    else:
        near = KDTree(instance.space).query(instance.space, count + 1, p=_norm(instance))[1]
    itself = near == np.arange(n)[:, None]  # among equal points it need not come first
    return np.take_along_axis(near, np.argsort(itself, axis=1, kind="stable")[:, :count], 1)


def candidate_lists(instance: Instance) -> Array:
    """The same, but Delaunay neighbours take the last places, for they link distant clusters."""
    near = neighbour_lists(instance)
    n, count = near.shape
    if instance.weights is not None or count == n - 1:
        return near
    shaken = unit_square(instance.plane) + np.random.default_rng(0).normal(0.0, 1e-6, (n, 2))
    starts, linked = Delaunay(shaken).vertex_neighbor_vertices
    cities = np.repeat(np.arange(n), np.diff(starts))
    further = (near[cities] != linked[:, None]).all(axis=1)
    cities, linked = cities[further], linked[further]
    rank = np.arange(len(cities)) - np.searchsorted(cities, cities)
    room = rank < count // 2
    near[cities[room], -1 - rank[room]] = linked[room]
    gaps = np.linalg.norm(instance.space[near] - instance.space[:, None], _norm(instance), axis=2)
    return np.take_along_axis(near, np.argsort(gaps, axis=1, kind="stable"), 1)


def _norm(instance: Instance) -> float:
    return {"MAN_2D": 1, "MAX_2D": np.inf}.get(instance.metric, 2)
