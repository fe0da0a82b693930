"""The classic networks, a module each: `from nc_agents.networks import bp, rbf, cmac`.

A network that learns sample by sample is a named tuple of arrays with plain functions over it.
The same functions run in Python and inside compiled code. Only `recurrent` needs torch.
"""
