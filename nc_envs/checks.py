"""Refusing a wrong argument with a message that names it."""

import math
import reprlib
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from nc_envs.arrays import Array


def refusal(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


def number(name: str, value: Any, low: float = 0, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    if not (_is_number(value) and low <= value <= high):
        raise refusal(name, f"a number {_span(low, high)}", value)
    return float(value)


def positive(name: str, value: Any) -> float:
    if not (_is_number(value) and value > 0):
        raise refusal(name, "positive", value)
    return float(value)


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """A whole number from `low` to `high`."""
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        raise refusal(name, f"a whole number {_span(low, high)}", value)
    return int(value)


def floats(name: str, values: Any) -> Array:
    """A fresh array with at least one axis."""
    try:
        return np.array(values, float, ndmin=1, order="C")
    except TypeError, ValueError, OverflowError:
        raise refusal(name, "numbers, in rows of equal length", values) from None


def mapping(name: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise refusal(name, "a dict", value)
    return value


def _is_number(value: Any) -> bool:
    value = value[()] if isinstance(value, np.ndarray) else value
    return isinstance(value, Integral) or (isinstance(value, Real) and math.isfinite(value))


def _span(low: float, high: float) -> str:
    return f"from {low:,} " + ("up" if high == math.inf else f"to {high:,}")
