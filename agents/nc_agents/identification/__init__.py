"""System identification: from logged inputs and outputs to a validated model, and on to a plant."""

lazy from nc_agents.identification.fitting import identify
lazy from nc_agents.identification.logs import Log, read_log
lazy from nc_agents.identification.model import Model, load_model
lazy from nc_agents.identification.online import Online

__all__ = ["Log", "Model", "Online", "identify", "load_model", "read_log"]
