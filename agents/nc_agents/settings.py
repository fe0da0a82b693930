"""Checking the values of an agent's settings against what its record declares."""

from collections.abc import Iterator
from dataclasses import field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from nc_envs.names import require_known

MAX_LAYERS = 8


def within(default: Any, low: float, high: float, search: tuple[float, float] | None = None) -> Any:
    """A setting whose value (or each, in a tuple) must lie from `low` to `high`.

    A benchmark's trials draw it from the range `search`, if one is given.
    """
    return field(default=default, metadata={"limits": (low, high), "search": search})


def checked(record: type, values: dict[str, Any]) -> dict[str, Any]:
    """The values as plain Python, or a ValueError that names the setting that is wrong."""
    hints, declared = get_type_hints(record), {one.name: one for one in fields(record)}
    result = {}
    for name, value in values.items():
        fitting = list(_fits(name, value, hints[name]))
        if not fitting:
            wanted = hints[name].__name__ if isinstance(hints[name], type) else hints[name]
            raise ValueError(f"The setting {name} must be of type {wanted}, not {value!r}.")
        result[name] = value = fitting[0]
        low, high = declared[name].metadata.get("limits", (None, None))
        numbers = value if isinstance(value, tuple) else (value,)
        if low is not None and len(numbers) > MAX_LAYERS:
            raise ValueError(f"The setting {name} takes up to {MAX_LAYERS} numbers.")
        if low is not None and not all(x is None or low <= x <= high for x in numbers):
            raise ValueError(f"The setting {name} must be from {low} to {high}, not {value}.")
    return result


def _fits(name: str, value: Any, hint: Any) -> Iterator[Any]:
    origin, options = get_origin(hint), get_args(hint)
    number = isinstance(value, Real) and not isinstance(value, bool)
    if origin in (UnionType, Union):
        for option in options:
            yield from _fits(name, value, option)
    elif origin is Literal:
        require_known(name, [value], [*map(str, options)] if value not in options else [value])
        yield value
    elif origin is tuple:
        items = [list(_fits(name, item, options[0])) for item in value] if _many(value) else [[]]
        if all(items):
            yield tuple(item[0] for item in items)
    elif hint is int:
        if number and (isinstance(value, Integral) or float(value).is_integer()):
            yield int(value)
    elif hint is float:
        if number and value == value:
            yield float(value)
    elif hint is Any or isinstance(value, origin or hint or NoneType):
        yield value


def _many(value: Any) -> bool:
    return isinstance(value, tuple | list)
