"""The keys under which runs are stored: a change to anything that a run depends on changes them."""

from functools import cache
from importlib.metadata import version
from io import BytesIO
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from nc_envs.digest import PACKAGES, digest, source_digest
from nc_envs.dynamics import Dynamics
from nc_envs.sources.equation import Equation
from nc_envs.sources.snapshot import is_installed

LIBRARIES = ("cmaes", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("nc-envs", *LIBRARIES)}


class Identity(NamedTuple):
    key: (
        str  # a hash of some values, of the source of all code that they name, and of the libraries
    )
    ours: tuple[str, ...]  # the modules of nc-envs that they name
    users: tuple[str, ...]  # and the user's own


def identity(*values: Any) -> Identity:
    stream = BytesIO()
    pickler = _Describer(stream)
    pickler.dump(values)
    ours = {name for name in pickler.modules if name.partition(".")[0] in PACKAGES}
    users = {name for name in pickler.modules - ours - {"__main__"} if not is_installed(name)}
    key = digest(stream.getvalue(), code_digest(*sorted(ours | users)))
    return Identity(key, tuple(sorted(ours)), tuple(sorted(users)))


def code_digest(*modules: str) -> str:
    return digest(source_digest(*modules), str(versions()))


class _Describer(cloudpickle.Pickler):
    """Notes the modules that a pickle only names, and leaves out what differs between processes."""

    def __init__(self, stream: BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str):  # equal strings are the same, whether or not they are one object
            return value.encode(errors="replace")
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType) and value.__module__:
            self.modules.add(value.__module__)
        elif isinstance(value, Dynamics):
            return tuple, ([type(value), {**vars(value), "token": None}],)
        elif isinstance(value, Equation):
            return tuple, ([type(value), value.frozen],)
        return super().reducer_override(value)
