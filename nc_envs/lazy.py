"""Public names that are imported when first used, so that listings need not wait for Numba."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def lazy(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`. `modules` gives each name's module, or "" if it is one."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = modules[name]
        return resolve_name(f"{package}.{module}:{name}" if module else f"{package}.{name}:")

    return find
