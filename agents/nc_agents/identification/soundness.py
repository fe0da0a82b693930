"""Refusing a saved simulator whose parts do not fit, since compiled code checks no index."""

from itertools import pairwise
from typing import Any

import numpy as np

from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.simulators import Committee, Encoder, Stack
from nc_agents.networks.neuron import Output

LONGEST_LAG = 20_000  # samples


def check_simulator(simulator: Committee | Stack, inputs: int, outputs: int) -> None:
    if isinstance(simulator, Stack):
        size, parts = _check_stack(simulator, outputs), [simulator]
    else:
        edges = [0, *simulator.splits, len(simulator.members)]
        _require("parties", all(type(b) is int and a < b for a, b in pairwise(edges)))
        _require("members", len({member.radial for member in simulator.members}) == 1)
        size, parts = sum(_check_member(m, outputs) for m in simulator.members), simulator.members  # type: ignore[assignment]
    for part in parts:
        _require("taps", _counts(part.taps, (len(part.taps), 2), LONGEST_LAG) and len(part.taps))
        _require("taps", part.taps[:, 0].max() < inputs)
    if simulator.encoder:
        _check_encoder(simulator.encoder, inputs + outputs, size)


def _check_member(member: Recurrence, outputs: int) -> int:
    """Returns the size of its state."""
    sizes, taps = member.sizes, len(member.taps)
    _require("sizes", _counts(sizes, (3 if member.radial else max(len(sizes), 2),)))
    _require("depth", type(member.depth) is int and member.depth > 0)
    _require("outputs", type(member.outputs) is int and member.outputs == outputs <= sizes[-1])
    _require("sizes", sizes[0] == member.size + taps)
    _require("units", type(member.units) is int and member.units in list(Output))
    count = sizes[0] * sizes[-1] + (sizes[:-1] + 1) @ sizes[1:]
    _require("weights", _numbers(member.weights, (count,)))
    _require("pace", _numbers(member.pace, (sizes[-1],)))
    _require("limits", _numbers(member.limits, (2, sizes[-1]), infinite=True))
    _require("reader", _numbers(member.reader, (member.depth * outputs + taps + 1, member.size)))
    _require("trust", _numbers(member.trust, (member.size, member.size)))
    return member.size


def _check_stack(stack: Stack, outputs: int) -> int:
    """Returns the size of its state."""
    _require("shape", _counts(stack.shape, (5,)) and stack.shape.all())
    m, n, found, layers, gates = stack.shape.tolist()
    _require("shape", (m, found) == (len(stack.taps), outputs) and gates in (1, 4))
    count = gates * n * (m - n + layers * (2 * n + 1)) + outputs * (n + 1)
    _require("weights", _numbers(stack.weights, (count,)))
    return n * layers * (1 + (gates > 1))


def _check_encoder(encoder: Encoder, channels: int, size: int) -> None:
    _require("encoder", _counts(encoder.shape, (5,)))
    m, n, *rest = encoder.shape.tolist()
    count = 2 * n * (m + n + 1) + size * (2 * n + 1)
    _require(
        "encoder", [m, *rest] == [channels, size, 1, 1] and _numbers(encoder.weights, (count,))
    )


def _counts(array: Any, shape: tuple[int, ...], most: int = 2**20) -> bool:
    fits = array.dtype == np.int64 and array.shape == shape
    return bool(fits and ((array >= 0) & (array <= most)).all())


def _numbers(array: Any, shape: tuple[int, ...], infinite: bool = False) -> bool:
    usable = ~np.isnan(array) if infinite else np.isfinite(array)
    return bool(array.dtype == np.float64 and array.shape == shape and usable.all())


def _require(part: str, fits: Any) -> None:
    if not fits:
        raise ValueError(f"the model's {part} and its other parts do not fit together.")
