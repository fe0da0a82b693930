"""The discount that a learner takes when it is given none."""

from nc_agents.interface import Interface
from nc_envs.tracking.layout import Frames, Layout
from nc_envs.tsp.layout import TourLayout


def default_gamma(interface: Interface) -> float:
    """A sample time lets a loop settle in some ten steps, so tracking needs no longer a view."""
    if isinstance(interface.layout, Layout | Frames):
        return 0.9
    return 0.99 if isinstance(interface.layout, TourLayout) else 0.98
