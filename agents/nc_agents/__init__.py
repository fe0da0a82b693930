"""Controllers behind one protocol: `make`, then `learn`, `reset`, `act` and `save`."""

from typing import TYPE_CHECKING

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.episode import Episode, record
from nc_agents.registry import load, make, names, register
from nc_envs.lazy import lazy

if TYPE_CHECKING:
    from nc_agents.identification import identify, load_model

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
__getattr__ = lazy(
    __name__,
    {
        "Standalone": "control.standalone",
        "from_law": "control.own_law",
        "identify": "identification",
        "load_model": "identification",
    },
)
