"""Plants by id: the built-in ones, the user's, and those of other packages."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym

from nc_envs.names import require_known
lazy from nc_envs.plant import Plant

ENTRY_POINTS = "nc_envs.plants"
TSP = "nc/TSP-v0"
TRACKING = ("nc_envs.tracking", "TrackingEnv", "TrackingVectorEnv")
TOURS = ("nc_envs.tsp", "TSPEnv", "TSPVectorEnv")
_plants: dict[str, Plant | str] = {}


def register(id: str, plant: Plant | str) -> None:
    """Make `gym.make(id)` and `gym.make_vec(id, n)` give the tracking task on this plant.

    `plant` may be "module:name", naming a plant or a function that returns one, to load when used.
    """
    if not (isinstance(plant, str) or hasattr(plant, "dynamics")):
        raise TypeError(f"Expected a plant, as from_ode returns, not {plant!r}.")
    _register_env(id, *TRACKING, plant=plant)
    _plants[id] = plant


def get_plant(id: str) -> Plant:
    """The plant that is registered under `id`. "nc/" and "-v0" may be left out."""
    plant = id if isinstance(id, str) and ":" in id else _plants.get(full_id(id))
    if plant is None:
        raise ValueError(f"{id} is an environment without a plant's equations.")
    return _load(plant) if isinstance(plant, str) else plant


def ids() -> list[str]:
    """Every registered plant's id, and that of the TSP."""
    return list(sources())


def sources() -> dict[str, Any]:
    """For each id, the plant or the "module:name" that stands behind it."""
    return {**_plants, TSP: f"{TOURS[0]}.env:{TOURS[1]}"}


def full_id(name: str) -> str:
    """The registered id that `name` stands for."""
    by_short_name = {short_name(id): id for id in ids()}
    require_known("plant", [short_name(str(name))], by_short_name)
    return by_short_name[short_name(name)]


def short_name(id: str) -> str:
    return id.removeprefix("nc/").removesuffix("-v0")


def is_registered(name: str) -> bool:
    return short_name(name) in map(short_name, ids())


def make(plant: Plant | str, **options: Any) -> gym.Env:
    """`gym.make`, which also takes a short id or a plant that is not registered."""
    if isinstance(plant, str):
        return gym.make(full_id(plant), **options)
    return resolve_name(f"{TRACKING[0]}.env:{TRACKING[1]}")(plant, **options)


def vector_like(env: Any) -> Callable[[int, Any], gym.vector.VectorEnv] | None:
    """For an unwrapped env of ours, a function of width and autoreset mode that makes its twin."""
    for package, single, vector in (TRACKING, TOURS):
        if type(env).__name__ in (single, vector) and type(env).__module__.startswith(package):
            twin = resolve_name(f"{package}.vector:{vector}")
            return lambda width, mode: twin(num_envs=width, autoreset_mode=mode, **env.options)
    return None


def register_all(built_in: dict[str, str]) -> None:
    for name, target in built_in.items():
        register(f"nc/{name}-v0", target)
    _register_env(TSP, *TOURS)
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
        order_enforce=False,  # the envs check this themselves: a wrapper costs as much as a step
        disable_env_checker=True,
        kwargs=kwargs,
    )


@cache
def _load(target: str) -> Plant:
    found: Plant | Callable[[], Plant] = resolve_name(target)
    return found() if callable(found) else found
