"""System identification: from logged inputs and outputs to a validated model, and on to a plant."""

from typing import TYPE_CHECKING

from nc_envs.lazy import lazy

if TYPE_CHECKING:
    from nc_agents.identification.fitting import identify
    from nc_agents.identification.logs import Log, read_log
    from nc_agents.identification.model import Model, load_model
    from nc_agents.identification.online import Online

_LAZY = {
    "Log": "logs",
    "Model": "model",
    "Online": "online",
    "identify": "fitting",
    "load_model": "model",
    "read_log": "logs",
}
__all__ = ["Log", "Model", "Online", "identify", "load_model", "read_log"]
__getattr__ = lazy(__name__, _LAZY)
