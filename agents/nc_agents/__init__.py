"""Controllers behind one protocol: `make`, then `learn`, `reset`, `act` and `save`."""

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.episode import Episode, record
from nc_agents.registry import load, make, names, register
lazy from nc_agents.control.own_law import from_law
lazy from nc_agents.control.standalone import Standalone
lazy from nc_agents.identification import identify, load_model

__all__ = [
    "Agent",
    "Episode",
    "Standalone",
    "UnsuitableError",
    "from_law",
    "identify",
    "load",
    "load_model",
    "make",
    "names",
    "record",
    "register",
]
