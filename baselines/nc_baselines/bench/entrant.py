"""What an AGENT argument stands for: a named agent with its settings, or a user's own policy."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from nc_agents.agent import Agent
from nc_agents.registry import agent_class, make, names, register, settings_of
from nc_baselines.bench.identity import Identity, identity
from nc_baselines.bench.problem import from_script
from nc_baselines.bench.study import parse_agent
from nc_baselines.yardsticks.policy import Policy, portable


@dataclass(frozen=True)
class Entrant:
    """`agent` is a registered name or a policy. `settings` are those that were asked for."""

    agent: Any
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any) -> Entrant:
        if not isinstance(given, str):
            return cls(portable(given))
        if ".py:" in given:
            return cls(portable(from_script(given, default="policy")))
        name, settings = parse_agent(given)
        settings_of(name, settings)
        return cls(name, settings)

    @cached_property
    def classes(self) -> dict[str, type[Agent]]:
        """Its own class first, then those of the agents that its settings name."""
        if not isinstance(self.agent, str):
            return {}
        inner = [value for value in self._all_settings.values() if value in names()]
        return {name: agent_class(name) for name in (self.agent, *inner)}

    @property
    def kind(self) -> type[Agent]:
        return next(iter(self.classes.values()), Policy)

    @property
    def runs_once(self) -> bool:
        """Would another seed or budget only repeat it?"""
        marks = ("oracle", "proves", "deterministic")
        return self.kind is Policy or any(getattr(self.kind, mark, False) for mark in marks)

    @property
    def is_saved(self) -> bool:
        """An agent that learns and has no way to save it must learn again for each scenario."""
        kind = self.kind
        return kind is not Policy and (
            kind._arrays is not Agent._arrays or kind._learn is Agent._learn
        )

    @cached_property
    def identity(self) -> Identity:
        if not self.classes:
            return identity(Policy, self.agent)
        shipped = [path.read_bytes() for path in self.kind.data_files]
        return identity(self.classes, self._all_settings, shipped)

    def register(self) -> None:
        """A worker does not know what the user registered."""
        for name, kind in self.classes.items():
            if name not in names() or agent_class(name) is not kind:
                register(name, kind)

    def make(self, env: Any, seed: int) -> Agent:
        if not self.classes:
            return Policy.of(self.agent, env)
        return make(self.agent, env, seed, **self.settings)

    @property
    def _all_settings(self) -> dict[str, Any]:
        return asdict(settings_of(self.agent, dict(self.settings)))
