"""Plants by id: the built-in ones, the user's, and those of other packages."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import gymnasium as gym

from nc_envs.names import require_known

if TYPE_CHECKING:
    from nc_envs.plant import Plant

ENTRY_POINTS = "nc_envs.plants"
TSP = "nc/TSP-v0"
_plants: dict[str, "Plant | str"] = {}


def register(id: str, plant: "Plant | str") -> None:
    """Make `gym.make(id)` and `gym.make_vec(id, n)` give the tracking task on this plant.

    `plant` may be "module:name", naming a plant or a function that returns one, to load when used.
    """
    if not (isinstance(plant, str) or hasattr(plant, "dynamics")):
        raise TypeError(f"Expected a plant, as from_ode returns, not {plant!r}.")
    _register_env(id, "nc_envs.tracking", "TrackingEnv", "TrackingVectorEnv", plant=plant)
    _plants[id] = plant


def get_plant(id: str) -> "Plant":
    """The plant that is registered under `id`. "nc/" and "-v0" may be left out."""
    plant = id if ":" in id else _plants.get(full_id(id))
    if plant is None:
        raise ValueError(f"{id} is an environment without a plant's equations.")
    return _load(plant) if isinstance(plant, str) else plant


def ids() -> list[str]:
    """Every registered plant's id, and that of the TSP."""
    return [*_plants, TSP]


def full_id(name: str) -> str:
    """The registered id that `name` stands for."""
    known = ids()
    for id in (name, f"{name}-v0", f"nc/{name}", f"nc/{name}-v0"):
        if id in known:
            return id
    require_known("plant", [name], [id.removeprefix("nc/").removesuffix("-v0") for id in known])
    raise AssertionError("every short name has an id")


def register_all(built_in: dict[str, str]) -> None:
    for name, target in built_in.items():
        register(f"nc/{name}-v0", target)
    _register_env(TSP, "nc_envs.tsp", "TSPEnv", "TSPVectorEnv")
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            register(entry.name, entry.value)
        except gym.error.Error as error:
            logging.getLogger("nc_envs").warning("Plant %s is left out: %s", entry.name, error)


def _register_env(id: str, package: str, single: str, vector: str, **kwargs: object) -> None:
    gym.register(
        id,
        entry_point=f"{package}.env:{single}",
        vector_entry_point=f"{package}.vector:{vector}",
        order_enforce=False,  # the envs check this themselves, and a wrapper costs as much as a step
        disable_env_checker=True,
        kwargs=kwargs,
    )


@cache
def _load(target: str) -> "Plant":
    found: Plant | Callable[[], Plant] = resolve_name(target)
    return found() if callable(found) else found
