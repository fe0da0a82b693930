"""The discount that a learner takes when it is given none."""

from gymnasium.spaces import Discrete

from nc_agents.interface import Interface
from nc_envs.tracking.layout import Frames, Layout


def default_gamma(interface: Interface) -> float:
    """A sample time lets a loop settle in some ten steps, so a short view suits tracking."""
    if isinstance(interface.layout, Layout | Frames):
        return 0.9
    return 0.99 if isinstance(interface.action_space, Discrete) else 0.98
