"""Freezing a user's function, with its helpers and constants, as they are when a plant is built."""

import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, LazyImportType
from typing import Any

import numpy as np

LIBRARIES = {sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")}


def is_installed(module: str | None) -> bool:
    """Is this a library's module, and not the user's own?"""
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    return file is not None and any(Path(file).is_relative_to(folder) for folder in LIBRARIES)


def snapshot(root: Any) -> tuple[Any, list[FunctionType]]:
    """A copy of `root` that later edits cannot reach, and every function that was copied for it.

    The copies belong to no module, so they travel to worker processes by value.
    """
    package = (getattr(root, "__module__", None) or "").partition(".")[0]
    copies: dict[FunctionType, FunctionType] = {}

    def freeze(value: Any) -> Any:
        if isinstance(value, LazyImportType):
            value = value.resolve()
        if isinstance(value, np.ndarray):
            return value.copy()
        if not isinstance(value, FunctionType):
            return value
        if is_installed(value.__module__) and value.__module__.partition(".")[0] != package:
            return value
        if value not in copies:
            namespace = {"__name__": value.__module__}
            cells = tuple(CellType() for _ in value.__closure__ or ())
            copy = FunctionType(value.__code__, namespace, None, value.__defaults__, cells)
            copy.__kwdefaults__ = value.__kwdefaults__
            copies[value] = copy
            used = [name for name in _names(value.__code__) if name in value.__globals__]
            namespace |= {name: freeze(value.__globals__[name]) for name in used}
            for cell, source in zip(cells, value.__closure__ or (), strict=True):
                cell.cell_contents = freeze(source.cell_contents)
        return copies[value]

    return freeze(root), list(copies.values())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
