"""An identified model as a compiled plant.

The plant's state is the simulator's, followed by a register of past inputs, newest first. The
delay that all inputs share becomes the plant's dead time. Every parameter is an array, so none is
varied between episodes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nc_agents.identification import kernels
from nc_agents.identification.series import Series
from nc_agents.identification.simulators import Committee, Simulator
from nc_agents.networks import bp, cells, rbf
from nc_agents.networks.neuron import Output
from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.plant import Plant, Ranges, bounds, input_at_rest
from nc_envs.sources.difference import from_difference
lazy from nc_agents.identification.model import Model

SETTLING = 2000  # rows
SHORTEST_HOLD = (20, 200)  # steps: a slow model needs longer to reach a set point
TASK = ("inputs", "outputs", "sensors", "u0", "wrap", "safety", "inner", "horizon", "hold")
LINEAR = int(Output.LINEAR)


def rest(simulator: Simulator, u: Array, y: Array) -> Array:
    """The state in which holding u leaves the model, from outputs y; if it runs away, at y."""
    whole = np.array([[0, SETTLING]])
    series = Series(np.tile(u, (SETTLING, 1)), np.tile(y, (SETTLING, 1)), whole)
    start = simulator.begin(series, np.array([[0, 1]]))
    state = simulator.run(series, whole, start)[:, -1]
    for _ in range(20):  # a slow plant needs longer
        state, before = simulator.run(series, whole, state)[:, -1], state
        if np.allclose(state, before, atol=1e-6):
            return state if np.abs(simulator.measure(state)).max() < 5 else start
    return start


def as_plant(model: Model, like: Plant | None, options: dict[str, Any]) -> Plant:
    if model.lead is not None:
        raise ValueError("An inverse model is not a plant. Identify a forward model.")
    simulator, causes, effects = model.simulator, model.inputs, model.outputs
    options = ({name: getattr(like, name) for name in TASK} if like else {}) | options
    inputs = options["inputs"] = _in_order(options.get("inputs") or causes.ranges, causes.names)
    outputs = options["outputs"] = _in_order(
        options.get("outputs") or _reachable(model), effects.names
    )
    measured = [*outputs, *options.get("sensors", {})]
    if (len(inputs), len(measured)) != (len(causes.names), len(effects.names)):
        raise ValueError(
            f"The model maps {causes.names} to {effects.names}, but the plant would map "
            f"{list(inputs)} to {measured}. Identify it with the outputs, then any sensors."
        )
    slowest = max((lag.lag + lag.delay for lag in model.lags), default=0) / model.dt
    shortest = int(np.clip(slowest, *SHORTEST_HOLD))
    options.setdefault("hold", (shortest, 3 * shortest))
    options.setdefault("horizon", 10 * shortest)
    u0 = input_at_rest(inputs, options.get("u0"))
    shared = int(simulator.taps[:, 1].min())
    ages = simulator.taps[:, 1] - shared
    middle = np.mean(bounds({**outputs, **options.get("sensors", {})}), axis=0)
    state = rest(simulator, causes.standard(u0), effects.standard(middle))[0]
    params = {
        "places": len(state) + ages * len(u0) + simulator.taps[:, 0],
        "counts": np.array([len(state), len(measured)]),
        "input_scale": np.array([causes.mean, causes.deviation]),
        "output_scale": np.array([effects.mean, effects.deviation]),
    }
    step: Callable[..., Array]
    if isinstance(simulator, Committee):
        step, measure = _rbf_step if simulator.members[0].radial else _bp_step, _vote
        params |= _committee_params(simulator)
    else:
        step, measure, arrays = _stack_step, _readout, simulator.arrays()
        params |= {"weights": arrays["weights"], "sizes": arrays["shape"]}
    return from_difference(
        step,
        measure=measure,
        dt=model.dt,
        delay=max(shared - 1, 0) * model.dt,
        x0=np.concatenate([state, np.tile(causes.standard(u0), ages.max() + 1)]),
        params=params,
        covered=dict(zip(outputs, effects.ranges.values(), strict=False)),
        **options,
    )


def _committee_params(committee: Committee) -> dict[str, Array]:
    """The members' arrays end to end, since their sizes may differ."""
    members = committee.members
    return {
        "sizes": np.array([m.sizes for m in members]),
        "units": np.array([m.units for m in members]),
        "weights": np.concatenate([m.weights for m in members]),
        "lengths": np.array([len(m.weights) for m in members]),
        "signals": np.hstack([np.vstack([m.pace, m.limits]) for m in members]),
        "starts": committee.places,
        "parties": np.array([0, *committee.splits, len(members)]),
    }


def _in_order(ranges: Ranges, names: list[str]) -> Ranges:
    return {name: ranges[name] for name in names} if set(ranges) == set(names) else ranges


def _reachable(model: Model) -> Ranges:
    """The middle 80% of the outputs that the data covered and that held inputs can reach."""
    (low, high), effects = bounds(model.inputs.ranges), model.outputs
    shares = np.random.default_rng(0).random((16, len(low))).round(1)
    shares[:2] = [[0], [1]]
    held = model.inputs.standard(low + shares * (high - low))
    states = np.vstack([rest(model.simulator, u, np.zeros(len(effects.names))) for u in held])
    settled = effects.physical(model.simulator.measure(states))
    seen = np.array(bounds(effects.ranges))
    ends = np.array([settled.min(axis=0), settled.max(axis=0)]).clip(*seen)
    ends = np.where(np.ptp(ends, axis=0) > 0.2 * np.ptp(seen, axis=0), ends, seen)
    ends += np.array([[0.1], [-0.1]]) * np.ptp(ends, axis=0)
    return dict(zip(effects.names, map(tuple, ends.T.tolist()), strict=True))


@inlined
def _take_input(x: Array, u: Array, p: Record, drive: Array) -> None:
    """Push u into the register, and read the taps."""
    first = int(p.counts[0])
    for i in range(len(x) - 1, first - 1, -1):
        j = i - first
        x[i] = x[i - len(u)] if j >= len(u) else (u[j] - p.input_scale[0, j]) / p.input_scale[1, j]
    for tap in range(len(drive)):
        drive[tap] = x[int(p.places[tap])]


@inlined
def _bp(sizes: Array, units: int, weights: Array, work: Array) -> Any:
    return bp.BP(sizes, units, LINEAR, 1.0, weights, work, work, work, work)


@inlined
def _rbf(sizes: Array, units: int, weights: Array, work: Array) -> Any:
    return rbf.RBF(sizes, weights, work, work, work, work)


@inlined
def _committee_step(x: Array, u: Array, p: Record, network: Any) -> Array:
    shapes, drive = p.sizes.astype(np.int64), np.empty(len(p.places))
    room = np.empty((2, shapes.max() * shapes.shape[1]))
    _take_input(x, u, p, drive)
    w = s = tap = 0  # how far the weights, signals and taps have been read
    for m, sizes in enumerate(shapes):
        first, size = int(p.starts[m]), int(p.starts[m + 1] - p.starts[m])
        width, n, end = sizes[0], sizes[-1], w + int(p.lengths[m])
        z, net = (
            room[0, :width],
            network(sizes, int(p.units[m]), p.weights[w + n * width : end], room[1, : sizes.sum()]),
        )
        linear, own = p.weights[w : w + n * width].reshape(n, width), p.signals[:, s : s + n]
        for i in range(width):
            z[i] = x[first + i] if i < size else drive[tap + i - size]
        kernels.advance(kernels.Cell(net, linear, own[0], own[1], own[2]), z, size)
        for i in range(size):
            x[first + i] = z[i]
        w, s, tap = end, s + n, tap + width - size
    return x


def _bp_step(x: Array, u: Array, p: Record) -> Array:
    return _committee_step(x, u, p, _bp)


def _rbf_step(x: Array, u: Array, p: Record) -> Array:
    return _committee_step(x, u, p, _rbf)


def _vote(x: Array, p: Record) -> Array:
    y, votes = np.zeros(int(p.counts[1])), np.empty(len(p.units))
    for o in range(len(y)):
        for party in range(len(p.parties) - 1):
            first, count = int(p.parties[party]), int(p.parties[party + 1] - p.parties[party])
            for m in range(count):  # an insertion sort, which compiles far sooner than np.median
                vote, place = x[int(p.starts[first + m]) + o], m
                while place and votes[place - 1] > vote:
                    votes[place], place = votes[place - 1], place - 1
                votes[place] = vote
            y[o] += (votes[count // 2] + votes[(count - 1) // 2]) / 2 / (len(p.parties) - 1)
        y[o] = y[o] * p.output_scale[1, o] + p.output_scale[0, o]
    return y


def _stack_step(x: Array, u: Array, p: Record) -> Array:
    shape, drive = p.sizes.astype(np.int64), np.empty(len(p.places))
    _take_input(x, u, p, drive)
    cells.step(shape, p.weights, x, drive, np.empty(4 * shape[1]))
    return x


def _readout(x: Array, p: Record) -> Array:
    shape, y = p.sizes.astype(np.int64), np.empty(int(p.counts[1]))
    for o in range(len(y)):
        y[o] = cells.read(shape, p.weights, x, o) * p.output_scale[1, o] + p.output_scale[0, o]
    return y
