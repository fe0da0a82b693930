"""Plants and Gymnasium environments. Importing this package registers the `nc/` ids."""

from typing import TYPE_CHECKING

from nc_envs.lazy import lazy
from nc_envs.plants import PLANTS
from nc_envs.registry import get_plant, ids, make, register, register_all
from nc_envs.tracking.scenario import SCENARIOS, Scenario

if TYPE_CHECKING:
    from nc_envs import tsp
    from nc_envs.plant import Plant
    from nc_envs.sources.difference import from_difference
    from nc_envs.sources.fmu import from_fmu
    from nc_envs.sources.linear import from_control, from_tf
    from nc_envs.sources.ode import from_ode

_LAZY = {
    "Plant": "plant",
    "from_control": "sources.linear",
    "from_difference": "sources.difference",
    "from_fmu": "sources.fmu",
    "from_ode": "sources.ode",
    "from_tf": "sources.linear",
    "tsp": "",
}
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


__getattr__ = lazy(__name__, _LAZY)

register_all(PLANTS)
