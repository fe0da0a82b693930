"""All that an agent is told of an env: spaces, sample time and observation layout."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from nc_envs.arrays import Array
from nc_envs.checks import floats, number, whole
from nc_envs.names import require_known
from nc_envs.tracking.layout import Frames, Layout
from nc_envs.tsp.layout import TourLayout

LAYOUTS = {kind.__name__: kind for kind in (Layout, Frames, TourLayout)}
SPACES = ("observation_space", "action_space")
MAX_SIZE = 2**24  # of a saved space: its numbers, or its choices


@dataclass(frozen=True)
class Interface:
    """`layout` is None for envs of other packages, and where a wrapper changes a space."""

    observation_space: Any
    action_space: Any
    dt: float | None = None
    layout: Any = None

    @classmethod
    def of(cls, env: Any) -> Self:
        """The interface of an env, or of one row of a vector env."""
        outer, inner = _spaces(env), _spaces(env.unwrapped)
        for space in outer:
            if not isinstance(space, spaces.Box | spaces.Discrete):
                raise ValueError(
                    f"Agents need Box or Discrete spaces, not {space}. "
                    "Gymnasium's FlattenObservation wrapper turns an observation into a Box."
                )
        layout = getattr(env.unwrapped, "layout", None)
        if outer != inner or type(layout) not in LAYOUTS.values():
            layout = None
        dt = getattr(env.unwrapped, "dt", None)
        return cls(*outer, float(dt) if isinstance(dt, int | float) else None, layout)

    def require_match(self, other: Interface) -> None:
        for part, mine in vars(self).items():
            if mine != (theirs := getattr(other, part)):
                raise ValueError(
                    f"The env does not match the agent: its {part.replace('_', ' ')} is {theirs}, "
                    f"and the agent's is {mine}."
                )

    def as_batch(self, obs: Any) -> tuple[Array, bool]:
        """The observations as a batch, and whether there was only one."""
        shape = self.observation_space.shape
        obs = np.asarray(obs, self.observation_space.dtype, order="C")
        if np.isnan(obs).any():
            raise ValueError("The observation contains NaN.")
        if obs.shape == shape:
            return obs[None], True
        if obs.shape[1:] != shape:
            raise ValueError(f"An observation must have shape {shape}, not {obs.shape}.")
        return obs, False

    def to_json(self) -> dict[str, Any]:
        layout = self.layout and {"kind": type(self.layout).__name__, **asdict(self.layout)}
        described = {name: _space_to_json(getattr(self, name)) for name in SPACES}
        return described | {"dt": self.dt, "layout": layout}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = {name: tupled(value) for name, value in (data["layout"] or {}).items()}
        layout = LAYOUTS[fields.pop("kind")](**fields) if fields else None
        observations, actions = (_space_from_json(data[name]) for name in SPACES)
        if isinstance(layout, Layout):
            _check_layout(layout, observations, actions)
        elif isinstance(layout, TourLayout) and observations.shape != (layout.size,):
            raise ValueError("its layout does not fit its spaces.")
        dt = None if data["dt"] is None else number("dt", data["dt"])
        return cls(observations, actions, dt, layout)


def tupled(value: Any) -> Any:
    """JSON's lists as the tuples that frozen records hold."""
    return tuple(map(tupled, value)) if isinstance(value, list) else value


def _check_layout(layout: Layout, observations: Any, actions: Any) -> None:
    """Compiled laws index by the layout, and check no index."""
    outputs, inputs = len(layout.output_names), len(layout.input_names)
    sensors, rows = len(layout.sensor_names), [shape[0] for shape in layout.shapes.values()]
    shapes = [floats(name, getattr(layout, name)).shape for name in ("ranges", "rest", "wrapped")]
    if not (
        all(type(count) is int and count > 0 for count in rows)
        and observations.shape == (layout.size,)
        and (observations, actions) == layout.spaces()
        and shapes == [(outputs + inputs + sensors, 2), (inputs,), (outputs,)]
        and np.isfinite(floats("rest", layout.rest)).all()
        and [sensor in range(-1, sensors) for sensor in layout.inner] == [True] * outputs
    ):
        raise ValueError("its layout does not fit its spaces.")


def _spaces(env: Any) -> tuple[Any, Any]:
    if hasattr(env, "single_action_space"):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def _space_to_json(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Discrete):
        return {"n": int(space.n), "start": int(space.start)}
    low, high = (b.flat[0] if (b == b.flat[0]).all() else b for b in (space.low, space.high))
    shape, dtype = space.shape, space.dtype.name
    return {"low": low.tolist(), "high": high.tolist(), "shape": shape, "dtype": dtype}


def _space_from_json(data: dict[str, Any]) -> spaces.Space:
    if "n" in data:
        return spaces.Discrete(
            whole("n", data["n"], 1, MAX_SIZE), start=whole("start", data["start"], -(2**62))
        )
    sides = [whole("A side of a space", side, 1) for side in data["shape"]]
    whole("The size of a space", math.prod(sides), 1, MAX_SIZE)
    require_known("dtype", [data["dtype"]], [np.dtype(code).name for code in "?bBhHiIqQefd"])
    low, high = (np.full(data["shape"], data[bound], data["dtype"]) for bound in ("low", "high"))
    return spaces.Box(low, high, dtype=data["dtype"])
