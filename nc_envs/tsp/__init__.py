"""The travelling salesman problem: instances, their files, and `nc/TSP-v0`."""

lazy from nc_envs.tsp.instance import Instance
lazy from nc_envs.tsp.tsplib import read, read_tour, write_tour

__all__ = ["Instance", "read", "read_tour", "write_tour"]
