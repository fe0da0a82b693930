"""The travelling salesman problem: instances, their files, and `nc/TSP-v0`."""

from typing import TYPE_CHECKING

from nc_envs.lazy import lazy

if TYPE_CHECKING:
    from nc_envs.tsp.instance import Instance
    from nc_envs.tsp.tsplib import read, read_tour, write_tour

__all__ = ["Instance", "read", "read_tour", "write_tour"]
__getattr__ = lazy(__name__, dict.fromkeys(__all__, "tsplib") | {"Instance": "instance"})
