"""Plants and Gymnasium environments. Importing this package registers the `nc/` ids."""

from nc_envs.plants import PLANTS
from nc_envs.registry import get_plant, ids, make, register, register_all
from nc_envs.tracking.scenario import SCENARIOS, Scenario
lazy import nc_envs.tsp as tsp
lazy from nc_envs.plant import Plant
lazy from nc_envs.sources.difference import from_difference
lazy from nc_envs.sources.fmu import from_fmu
lazy from nc_envs.sources.linear import from_control, from_tf
lazy from nc_envs.sources.ode import from_ode

__all__ = [
    "SCENARIOS",
    "Plant",
    "Scenario",
    "from_control",
    "from_difference",
    "from_fmu",
    "from_ode",
    "from_tf",
    "get_plant",
    "ids",
    "make",
    "register",
    "tsp",
]


register_all(PLANTS)
