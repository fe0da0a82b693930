"""One loop's law outside any env, in whatever units it is fed: for textbook runs and own rigs."""

import math
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.control.pid.law import GAINS
from nc_agents.control.pid.pid import PID
from nc_agents.interface import Interface
from nc_agents.registry import agent_class, build, settings_of
from nc_envs.names import require_known
from nc_envs.tracking.layout import Layout

PLAIN = {"c": 1.0, "filter": 0.0, "band": math.inf, "limit": math.inf}  # as textbooks have it


class Standalone:
    """`u = loop(r, y)`, once a sample. `loop.state` is the law's state.

    `values` are the agent's settings, any gain of `pid` (such as `limit`), and the weights of its
    networks. Nothing is tuned or scaled. With `preview`, r is the reference now and so far ahead.
    """

    def __init__(self, name: str, preview: int = 0, **values: Any) -> None:
        if not issubclass(kind := agent_class(name), PID):
            raise ValueError(f"{name} has no law for a single loop.")
        ranges = ((-1.0, 1.0),) * 2
        layout = Layout(("y",), ("u",), (), ranges, preview, 1, 1, (0.0,), (False,), (-1,))
        own = {one.name for one in fields(kind.Settings)} & values.keys()
        settings = settings_of(name, {"kp": 0.0} | {key: values.pop(key) for key in own})
        agent: Any = build(name, Interface(*layout.spaces(), None, layout), settings, 0)
        names = [one.name for one in fields(settings)]
        require_known("setting or gain", values, [*names, *GAINS, *agent.law.networks])
        for key, value in (PLAIN | values).items():
            agent.gains[key] = value
        if any(agent.gains[key] < 0 for key in GAINS if "lead" in key):
            raise ValueError("A lead cannot be negative.")
        self._control = agent.law.controller(agent.gains[None])
        self._obs = np.zeros((1, layout.size), np.float32)
        self._seen, self.state = self._obs.view(layout.dtype)[0, 0], self._control.state[0, 0]

    def __call__(self, reference: ArrayLike, output: float) -> float:
        seen = self._seen
        seen["reference"][:, 0], seen["outputs"] = reference, output
        seen["error"] = seen["reference"][0] - output
        seen["inputs"] = u = self._control(self._obs)[0, 0]
        return float(u)
