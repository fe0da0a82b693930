"""The distance between two cities, by TSPLIB's definitions, for compiled code."""

import math
from typing import NamedTuple

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined, jitable

METRICS = ("EUCLIDEAN", "EXPLICIT", "EUC_2D", "CEIL_2D", "ATT", "MAN_2D", "MAX_2D", "GEO", "GLOBE")
EUCLIDEAN, EXPLICIT, EUC_2D, CEIL_2D, ATT, MAN_2D, MAX_2D, GEO, GLOBE = range(len(METRICS))
EARTH_RADIUS, MEAN_RADIUS = 6378.388, 6371.009  # km: TSPLIB's, and that of GLOBE


class Geometry(NamedTuple):
    """All that distances depend on. The array that the metric does not use is empty."""

    metric: int
    points: Array  # (n, 2); for GEO and GLOBE, latitude and longitude in radians
    weights: Array  # (n, n)


def geo_radians(coordinates: Array) -> Array:
    """From degrees.minutes, with the short π on which TSPLIB's optima rest."""
    degrees = np.trunc(coordinates)
    return 3.141592 * (degrees + 5.0 * (coordinates - degrees) / 3.0) / 180.0


@inlined
def distance(geometry: Geometry, i: int, j: int) -> float:
    """From city i to another city j."""
    metric, points, weights = geometry
    if metric == EXPLICIT:
        return weights[i, j]
    return _between(metric, points[i, 0], points[i, 1], points[j, 0], points[j, 1])


@jitable
def _between(metric: int, x1: float, y1: float, x2: float, y2: float) -> float:
    dx, dy = abs(x1 - x2), abs(y1 - y2)
    if metric == EUCLIDEAN:
        return math.sqrt(dx * dx + dy * dy)
    if metric == EUC_2D:
        return np.floor(math.sqrt(dx * dx + dy * dy) + 0.5)
    if metric == CEIL_2D:
        return np.ceil(math.sqrt(dx * dx + dy * dy))
    if metric == ATT:
        return np.ceil(math.sqrt((dx * dx + dy * dy) / 10.0))
    if metric == MAN_2D:
        return np.floor(dx + dy + 0.5)
    if metric == MAX_2D:
        return np.floor(max(dx, dy) + 0.5)
    if metric == GLOBE:
        haversine = math.sin(dx / 2) ** 2 + math.cos(x1) * math.cos(x2) * math.sin(dy / 2) ** 2
        return 2.0 * MEAN_RADIUS * math.asin(min(math.sqrt(haversine), 1.0))
    cosine = 0.5 * ((1.0 + math.cos(dy)) * math.cos(dx) - (1.0 - math.cos(dy)) * math.cos(x1 + x2))
    return np.floor(EARTH_RADIUS * math.acos(min(max(cosine, -1.0), 1.0)) + 1.0)


@compiled
def edge_lengths(geometry: Geometry, tour: Array) -> Array:
    lengths = np.empty(len(tour))
    for k in range(len(tour)):
        lengths[k] = distance(geometry, tour[k - 1], tour[k])
    return lengths


@compiled
def all_distances(geometry: Geometry, n: int) -> Array:
    matrix = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            if i != j:
                matrix[i, j] = distance(geometry, i, j)
    return matrix
