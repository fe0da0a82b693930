"""Co-simulation FMUs, run through FMPy."""

import math
import shutil
import tempfile
import weakref
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined, jitable
from nc_envs.dynamics import Dynamics, Equations, Params, Sizes
from nc_envs.names import require_known
from nc_envs.plant import Plant, Ranges
from nc_envs.sources.callback import callback

TIME = 0  # the state is the FMU's time, then what was last measured
_units: weakref.WeakValueDictionary[str, _Unit] = weakref.WeakValueDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class Fmu(Dynamics):
    archive: bytes = field(repr=False)
    inputs: tuple[str, ...]
    measured: tuple[str, ...]

    @property
    def has_equations(self) -> bool:
        return False

    def build(self, params: Params, sizes: Sizes) -> Equations:
        python = callback(_units.setdefault(self.token, _Unit(self)).advance)
        advance = jitable(lambda x, before, now, p, key: python((x, before, now, p, key)))
        return Equations(advance, _measure)

    def release(self, keys: range) -> None:
        if unit := _units.get(self.token):
            unit.release(keys)


@inlined
def _measure(x: Array, p: Record, y: Array) -> None:
    for j in range(len(y)):
        y[j] = x[1 + j]


class _Unit:
    """The unpacked FMU, with a running instance for each row."""

    def __init__(self, recipe: Fmu) -> None:
        from fmpy import read_model_description

        self.recipe, self.folder = recipe, tempfile.mkdtemp(prefix="nc-envs-fmu-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        ZipFile(BytesIO(recipe.archive)).extractall(self.folder)
        self.description = read_model_description(self.folder)
        self.variables = {v.name: v for v in self.description.modelVariables}
        self.running: dict[int, Any] = {}

    def start(self, key: int, u: Array, params: Params) -> Any:
        from fmpy import instantiate_fmu

        if key in self.running:
            self.running[key].reset()
        elif self.running and self.description.coSimulation.canBeInstantiatedOnlyOncePerProcess:
            raise ValueError("This FMU allows one instance in a process, so no second env.")
        else:
            self.running[key] = instantiate_fmu(self.folder, self.description, "CoSimulation")
        instance = self.running[key]
        if self.description.fmiVersion == "2.0":
            instance.setupExperiment(startTime=0.0)
        self.write(instance, [*params, *self.recipe.inputs], [*params.values(), *u])
        instance.enterInitializationMode()
        instance.exitInitializationMode()
        return instance

    def advance(self, x: Array, before: Array, now: Array, p: Record, key: int) -> None:
        from fmpy.fmi1 import FMICallException

        params = {name: p[name] for name in p.dtype.names if name in self.variables}
        if x[TIME] == 0:
            self.start(key, before, params)
        elif key not in self.running:
            raise RuntimeError("An FMU's state cannot be copied in mid-episode: call reset().")
        instance, recipe = self.running[key], self.recipe
        tunable = [name for name in params if self.variables[name].variability == "tunable"]
        try:
            self.write(instance, tunable, [params[name] for name in tunable])
            for u, share in ((before, recipe.fraction), (now, 1 - recipe.fraction)):
                if share:
                    self.write(instance, recipe.inputs, u)
                    instance.doStep(float(x[TIME]), share * recipe.dt)
                    x[TIME] += share * recipe.dt
            x[1:] = self.read(instance)
        except FMICallException:
            x[1:] = math.nan

    def write(self, instance: Any, names: Any, values: Any) -> None:
        if names:
            setter = instance.setReal if hasattr(instance, "setReal") else instance.setFloat64
            setter([self.variables[name].valueReference for name in names], list(values))

    def read(self, instance: Any) -> list[float]:
        getter = instance.getReal if hasattr(instance, "getReal") else instance.getFloat64
        return getter([self.variables[name].valueReference for name in self.recipe.measured])

    def release(self, keys: range) -> None:
        for key in [key for key in self.running if key in keys]:
            instance = self.running.pop(key)  # FMPy's own way would unload the others' library
            getattr(instance, f"fmi{self.description.fmiVersion[0]}FreeInstance")(
                instance.component
            )


def from_fmu(
    path: str | Path,
    *,
    dt: float | None = None,
    inputs: Ranges | None = None,
    outputs: Ranges | None = None,
    delay: float = 0.0,
    **options: Any,
) -> Plant:
    """A co-simulation FMU (FMI 2 or 3). An FMU is a program: load only those that you trust.

    The names in `inputs`, `outputs`, `sensors` and `params` are the FMU's own. By default `dt` is
    its step size, and all its inputs and outputs are used, with their declared `min` and `max`.
    `params` are set at each start; those that the FMU calls tunable can also drift.
    """
    from fmpy import read_model_description

    try:
        description = read_model_description(str(path))
    except Exception as error:  # FMPy passes on those of zipfile, lxml and its own checks
        raise ValueError(f"{path} is not an FMU, or cannot be read: {error}.") from error
    if description.coSimulation is None or description.fmiVersion.startswith("1"):
        raise ValueError(f"{path} is not a co-simulation FMU of FMI 2 or 3.")
    if (dt := dt or getattr(description.defaultExperiment, "stepSize", None)) is None:
        raise ValueError(f"{path} declares no step size: give from_fmu a dt.")
    real = [v for v in description.modelVariables if v.type in ("Real", "Float64")]
    inputs, outputs = inputs or _declared(real, "input"), outputs or _declared(real, "output")
    measured = (*outputs, *options.get("sensors", ()))
    require_known("FMU input", inputs, [v.name for v in real if v.causality == "input"])
    require_known("FMU variable", measured, [v.name for v in real])
    settable = [v.name for v in real if v.causality == "parameter"]
    require_known("FMU parameter", options.get("params", ()), settable)
    archive = Path(path).read_bytes()
    recipe = Fmu(dt=float(dt), delay=delay, archive=archive, inputs=(*inputs,), measured=measured)
    plant = Plant(recipe, np.zeros(1 + len(measured)), inputs, outputs, **options)
    unit = _Unit(recipe)
    x0 = [0.0, *unit.read(unit.start(0, plant.rest, plant.params))]
    unit.release(range(1))
    return plant.replace(x0=x0)


def _declared(variables: list[Any], causality: str) -> Ranges:
    chosen = [variable for variable in variables if variable.causality == causality]
    for variable in chosen:
        if variable.min is None or variable.max is None:
            raise ValueError(
                f"The FMU declares no min and max for {variable.name!r}: give "
                f"from_fmu(..., {causality}s={{{variable.name!r}: (low, high)}})."
            )
    return {variable.name: (float(variable.min), float(variable.max)) for variable in chosen}
