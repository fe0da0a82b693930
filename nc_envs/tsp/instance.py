"""One travelling salesman problem."""

import math
from collections.abc import Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nc_envs.arrays import Array
from nc_envs.checks import floats
from nc_envs.names import require_known
from nc_envs.tsp import distances
from nc_envs.tsp.distances import METRICS, Geometry

MAX_CITIES = 1_000_000
MAX_MATRIX_CITIES = 10_000  # 800 MB
LARGEST = 1e100  # so that squares and sums stay finite


@dataclass(frozen=True, eq=False)
class Instance:
    """Cities, numbered from 0, and the distances between them.

    Give either `coordinates` (n, 2) or `weights` (n, n), where `weights[i, j]` is the way from i to
    j and the diagonal is ignored. Between coordinates the distance is the straight line, or that of
    a TSPLIB `metric` such as "EUC_2D". "GLOBE" takes latitude and longitude in degrees, and gives
    great circles in km. `display` (n, 2) only places the cities of a matrix in a drawing.
    """

    coordinates: Any = field(default=None, repr=False)
    weights: Any = field(default=None, repr=False)
    metric: str = "EUCLIDEAN"
    name: str = "cities"
    display: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.coordinates is None) == (self.weights is None):
            raise ValueError("An instance needs either coordinates or weights.")
        require_known("metric", [self.metric], METRICS)
        if self.weights is not None:
            object.__setattr__(self, "metric", "EXPLICIT")
        elif self.metric == "EXPLICIT":
            raise ValueError("The metric EXPLICIT needs weights.")
        if not isinstance(self.coordinates if self.weights is None else self.weights, Sized):
            raise ValueError("coordinates and weights are tables, with a row for each city.")
        require_size(self.cities, self.metric)
        for name, columns in ("coordinates", 2), ("weights", self.cities), ("display", 2):
            if getattr(self, name) is not None:
                table = _checked(name, getattr(self, name), (self.cities, columns))
                object.__setattr__(self, name, table)
        if self.metric == "GLOBE" and (abs(self.coordinates) > [90.0, 360.0]).any():
            raise ValueError("A latitude lies within ±90 degrees, and a longitude within ±360.")

    @property
    def cities(self) -> int:
        return len(self.coordinates if self.weights is None else self.weights)

    def __len__(self) -> int:
        return self.cities

    @property
    def on_globe(self) -> bool:
        return self.metric in ("GEO", "GLOBE")

    @cached_property
    def symmetric(self) -> bool:
        return self.weights is None or np.array_equal(self.weights, self.weights.T)

    def is_tour(self, tour: Any) -> bool:
        """Does it visit every city exactly once?"""
        return np.ndim(tour) == 1 and np.array_equal(np.sort(tour), np.arange(self.cities))

    def length(self, tour: Any) -> float:
        """The length of the closed tour, which must list every city once."""
        if not self.is_tour(tour):
            raise ValueError(f"A tour lists each of the cities 0 to {self.cities - 1} once.")
        edges = distances.edge_lengths(self.geometry, np.array(tour, np.int64))
        return math.fsum(edges.tolist())  # exactly the same wherever the tour starts

    def matrix(self) -> Array:
        """All distances, as a fresh (n, n) array with a zero diagonal."""
        require_size(self.cities, "EXPLICIT")
        return distances.all_distances(self.geometry, self.cities)

    @cached_property
    def geometry(self) -> Geometry:
        """The distances, for compiled code."""
        unused = np.empty((0, 2))
        points = unused if self.coordinates is None else self.coordinates
        if self.on_globe:
            points = distances.geo_radians(points) if self.metric == "GEO" else np.radians(points)
        weights = unused if self.weights is None else self.weights
        points.flags.writeable = weights.flags.writeable = False
        return Geometry(METRICS.index(self.metric), points, weights)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, which would come back as writeable arrays."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def plane(self) -> Array:
        """The cities on a flat map, (n, 2). With only weights and no display it is empty."""
        if self.on_globe:
            latitude, longitude = self.geometry.points.T
            around = np.sort(longitude % math.tau)
            edge = around[np.diff(around, prepend=around[-1] - math.tau).argmax()]
            longitude = (longitude % math.tau - edge) % math.tau  # cut where no city is
            return np.degrees(np.column_stack([longitude * np.cos(latitude).mean(), latitude]))
        return (
            self.geometry.points if self.display is None or self.weights is None else self.display
        )

    @cached_property
    def space(self) -> Array:
        """Points whose straight lines rank as the distances do: in 3D on a globe."""
        if not self.on_globe:
            return self.geometry.points
        latitude, longitude = self.geometry.points.T
        around = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
        return np.column_stack([*around, np.sin(latitude)])

    @cached_property
    def features(self) -> Array:
        """Two float32 numbers from 0 to 1 for each city, as an observation shows them.

        They are the coordinates, fitted into the unit square unless they lie in it. With only
        weights they are the distance from city 0 and the mean distance to the others.
        """
        if self.weights is not None:
            table = np.column_stack([self.weights[0], self.weights.mean(axis=1)])
            return (table / (table.max() or 1.0)).astype(np.float32)
        inside = self.plane.min() >= 0.0 and self.plane.max() <= 1.0
        return (self.plane if inside else unit_square(self.plane)).astype(np.float32)

    @cached_property
    def penalty(self) -> float:
        """What a revisit costs: more than the longest tour."""
        if self.weights is not None:
            longest = self.weights.max()
        elif self.on_globe:
            longest = np.pi * distances.EARTH_RADIUS + 1.0
        else:
            box = [self.coordinates.min(axis=0), self.coordinates.max(axis=0)]
            longest = Instance(box, metric=self.metric).length([0, 1]) / 2.0
        return (self.cities + 1) * float(longest or 1.0)


def unit_square(points: Array) -> Array:
    """The same shape, moved and scaled to fill the unit square in one direction."""
    return (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1.0)


def require_size(cities: Any, metric: str = "EUCLIDEAN") -> None:
    most, kind = (MAX_MATRIX_CITIES, "A matrix") if metric == "EXPLICIT" else (MAX_CITIES, "A tour")
    if not isinstance(cities, int | np.integer) or not 2 <= cities <= most:
        raise ValueError(f"{kind} takes from 2 to {most:,} cities, not {cities!r}.")


def _checked(name: str, values: Any, shape: tuple[int, int]) -> Array:
    table = floats(f"The {name}", values)
    if table.shape != shape:
        raise ValueError(f"The {name} must have the shape {shape}, not {table.shape}.")
    if name == "weights":
        np.fill_diagonal(table, 0.0)
    least = 0.0 if name == "weights" else -LARGEST
    usable = (table >= least) & (table <= LARGEST)
    if not usable.all():
        row, column = np.unravel_index(usable.argmin(), shape)
        raise ValueError(
            f"The {name} must be numbers from {least:g} to {LARGEST:g}, "
            f"but row {row + 1} holds {table[row, column]}."
        )
    table.flags.writeable = False
    return table
