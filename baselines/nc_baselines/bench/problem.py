"""What a PLANT argument stands for: a plant or a TSP, ready to be sent to a worker."""

import runpy
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from reprlib import repr as brief
from typing import Any

import gymnasium as gym

import nc_envs
from nc_baselines.bench.identity import Identity, identity
from nc_envs.names import require_known
from nc_envs.registry import TOURS, TRACKING, TSP, full_id, is_registered, short_name
lazy from nc_agents.identification.model import load_model


@dataclass(frozen=True)
class Problem:
    """`plant` is None for a TSP, whose instance or size is in `options`."""

    name: str
    plant: nc_envs.Plant | None
    options: Mapping[str, Any]

    @cached_property
    def identity(self) -> Identity:
        package = (TOURS if self.plant is None else TRACKING)[0]
        envs = [import_module(f"{package}.{module}") for module in ("env", "vector")]
        return identity(self.plant, sorted(self.options.items()), envs)

    def env(self, scenario: Any = "nominal", **more: Any) -> Any:
        if self.plant is None:
            return gym.make(TSP, **self.options, **more)
        return nc_envs.make(self.plant, scenario=scenario, **self.options, **more)


def resolve(name: str, source: Any, options: Mapping[str, Any]) -> Problem:
    """`source` is a plant, an id, "file.py:name", or the path of an FMU, a TSP or a saved model."""
    if isinstance(source, nc_envs.Plant):
        return Problem(name, source, options)
    if not isinstance(source, str | Path):
        raise ValueError(f"The plant {name} must be an id, a file or a plant, not {brief(source)}.")
    text, suffix = str(source), Path(source).suffix.lower()
    if ".py:" in text or suffix == ".py":
        plant = from_script(text, default="plant")
        plant = plant() if callable(plant) else plant
        if not isinstance(plant, nc_envs.Plant):
            raise ValueError(f"{text} is a {type(plant).__name__}, not a plant from nc_envs.")
        return Problem(name, plant, options)
    if suffix in (".tsp", ".atsp"):
        return Problem(name, None, {**options, "instance": nc_envs.tsp.read(text)})
    if suffix == ".fmu":
        return Problem(name, nc_envs.from_fmu(text), options)
    if not is_registered(text) and (suffix or Path(text).exists()):
        return Problem(name, load_model(text).as_plant(), options)
    id = full_id(text)
    return Problem(short_name(name), None if id == TSP else nc_envs.get_plant(id), options)


def from_script(text: str, default: str) -> Any:
    """The object that "file.py:name" names. The file runs as an import of it would."""
    file, _, name = text.rpartition(":") if ".py:" in text else (text, "", default)
    if not Path(file).is_file():
        raise FileNotFoundError(f"There is no file {file}.")
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)  # for the modules beside it, here and in workers
    try:
        names = runpy.run_path(file, run_name="<user>")
    except (Exception, SystemExit) as error:
        raise ValueError(f"{file} failed: {type(error).__name__}: {error}") from error
    require_known(f"name in {file}", [name], [known for known in names if known[0] != "_"])
    return names[name]
