"""The ways in: each turns a description of a system into a `Plant`."""
