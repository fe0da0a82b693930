"""Calling plain Python from a compiled kernel, for equations that Numba cannot compile."""

from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import numba

from nc_envs.compiled import jitable

_functions: WeakValueDictionary[int, Callable[..., None]] = WeakValueDictionary()


def callback(function: Callable[..., None]) -> Callable[[tuple[Any, ...]], None]:
    """A function for compiled code, which passes a tuple of arguments on to `function`."""
    handle = id(function)
    _functions[handle] = function

    def call(arguments: tuple[Any, ...]) -> None:
        with numba.objmode():
            _call(handle, arguments)

    call.__dict__["keeps_alive"] = function
    return jitable(call)


def _call(handle: int, arguments: tuple[Any, ...]) -> None:
    _functions[handle](*arguments)
