"""Residual learning (after Johannink et al., 2019): u = clip(PID + bound · learner).

The learner sees the observation and the PID's action, and begins with a correction of zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from nc_agents.agent import Agent
from nc_agents.control.pid.design import MIN_STEPS
from nc_agents.control.pid.pid import PID
from nc_agents.experience import Experience, Stream, Transition
from nc_agents.interface import Interface
from nc_agents.registry import agent_class, build, settings_of
from nc_agents.settings import within
from nc_envs.arrays import Array
from nc_envs.tracking.layout import BOUND


class Residual(Agent):
    """A learner's bounded correction on top of a tuned PID, both from one budget."""

    @dataclass(frozen=True)
    class Settings:
        """
        Attributes:
            learner: Any learner of continuous actions, such as sac, td3, ppo or sb3-sac.
            settings: That learner's settings, as pairs: `[("lr", 1e-3)]`.
            bound: The largest correction, as an action: 0.3 is 15% of an input's range.
            pid_share: The part of the first budget that tunes the PID.
        """

        learner: str = "sac"
        settings: tuple[tuple[Any, ...], ...] = ()
        bound: float = within(0.3, 0, 2, search=(0.05, 1.0))
        pid_share: float = within(0.2, 0.01, 0.99, search=(0.1, 0.5))
        device: str = "cpu"

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.pid: Any = build("pid", interface, PID.Settings(), seed)
        if agent_class(settings.learner).stateful:
            raise ValueError(f"residual needs a reinforcement learner, not {settings.learner}.")
        size = interface.layout.size + interface.action_space.shape[0]
        wider = replace(interface, observation_space=Box(-BOUND, BOUND, (size,), np.float32))
        moved = {} if settings.device == "cpu" else {"device": settings.device}
        chosen = settings_of(settings.learner, dict(settings.settings) | moved)
        self.learner = build(settings.learner, wider, chosen, seed)

    def correct(self, seen: Array, correction: Array) -> Array:
        """The action, where `seen` ends with the PID's own."""
        return np.clip(seen[:, -correction.shape[1] :] + self.settings.bound * correction, -1, 1)

    def _learn(self, experience: Experience) -> None:
        if self.pid.gains is None:
            with experience.limited(max(int(self.settings.pid_share * experience.left), MIN_STEPS)):
                self.pid._learn(experience)
        self.learner._learn(_Corrected(experience, self))  # type: ignore[arg-type]

    def _reset(self, n: int) -> None:
        self.pid._reset(n)
        self.learner._reset(n)

    def _act(self, obs: Array) -> Array:
        seen = np.hstack([obs, self.pid._act(obs)])
        return self.correct(seen, self.learner._act(seen))

    def _parts(self) -> dict[str, Agent]:
        return {"pid.": self.pid, "learner.": self.learner}

    def _arrays(self) -> dict[str, Array]:
        parts = self._parts().items()
        return {prefix + name: a for prefix, part in parts for name, a in part._arrays().items()}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        for prefix, part in self._parts().items():
            part._restore(
                {k.removeprefix(prefix): a for k, a in arrays.items() if k.startswith(prefix)}
            )


class _Corrected:
    """The experience as the learner meets it: with the PID in the loop."""

    def __init__(self, experience: Experience, agent: Residual) -> None:
        self._experience, self._agent = experience, agent

    @property
    def left(self) -> int:
        return self._experience.left

    def stream(self, width: int) -> _CorrectedStream:
        return _CorrectedStream(self._experience.stream(width), self._agent)


class _CorrectedStream:
    def __init__(self, stream: Stream, agent: Residual) -> None:
        self._stream, self._agent = stream, agent
        self.width, self.seeds = stream.width, stream.seeds
        self._control = agent.pid.law.controller(np.tile(agent.pid.gains, (self.width, 1)))
        self.obs = self._seen(stream.obs)

    @property
    def left(self) -> int:
        return self._stream.left

    def step(self, corrections: Array) -> Transition:
        step = self._stream.step(self._agent.correct(self.obs, corrections))
        self.obs = reached = self._seen(step.reached)
        if (over := step.terminated | step.truncated).any():
            self._begin(over)
        return step._replace(obs=self.obs, reached=reached)

    def restart(self, mask: Array) -> None:
        self._stream.restart(mask)
        self._begin(mask)

    def _begin(self, mask: Array) -> None:
        """Start the PID afresh in these rows, and leave the others as they are."""
        state, going_on = self._control.state, self._control.state[~mask]
        state[mask] = 0
        self.obs = np.where(mask[:, None], self._seen(self._stream.obs), self.obs)
        state[~mask] = going_on

    def _seen(self, obs: Array) -> Array:
        return np.hstack([obs, self._control(obs)])
