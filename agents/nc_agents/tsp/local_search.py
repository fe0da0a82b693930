"""Nearest-neighbour tours, and their improvement by 2-opt and Or-opt over neighbour lists."""

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled
from nc_envs.tsp.distances import Geometry, distance
from nc_envs.tsp.instance import Instance

NEIGHBOURS = 16
LONGEST_SEGMENT = 3


def neighbour_lists(instance: Instance, count: int = NEIGHBOURS) -> Array:
    """Each city's nearest others, nearest first: (n, count)."""
    n, count = instance.cities, min(count, instance.cities - 1)
    if instance.weights is not None:
        both_ways = np.minimum(instance.weights, instance.weights.T)
        near = np.array([np.argsort(row, kind="stable")[: count + 1] for row in both_ways])
    else:
        from scipy.spatial import KDTree

        norm = {"MAN_2D": 1, "MAX_2D": np.inf}.get(instance.metric, 2)
        near = KDTree(instance.space).query(instance.space, count + 1, p=norm)[1]
    itself = near == np.arange(n)[:, None]  # among equal points it need not come first
    return np.take_along_axis(near, np.argsort(itself, axis=1, kind="stable")[:, :count], 1)


@compiled
def nearest_neighbour(geometry: Geometry, n: int, start: int) -> Array:
    """Always go to the nearest unvisited city."""
    tour = np.arange(n)
    tour[0], tour[start] = start, 0
    for k in range(1, n):
        best, least = k, np.inf
        for j in range(k, n):
            gap = distance(geometry, tour[k - 1], tour[j])
            if gap < least or (gap == least and tour[j] < tour[best]):
                best, least = j, gap
        tour[k], tour[best] = tour[best], tour[k]
    return tour
