"""Controllers behind one protocol: `make`, then `learn`, `reset`, `act` and `save`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.registry import load, make, names, register

if TYPE_CHECKING:
    from nc_agents.identification import identify, load_model

__all__ = [
    "Agent",
    "UnsuitableError",
    "identify",
    "load",
    "load_model",
    "make",
    "names",
    "register",
]


def __getattr__(name: str) -> Any:
    if name in ("identify", "load_model"):
        return getattr(import_module("nc_agents.identification"), name)
    raise AttributeError(f"module 'nc_agents' has no attribute {name!r}")
