"""Monte Carlo, Q-learning, SARSA and TD(λ), on a table or on tiles (Sutton and Barto, 2018).

    Q(s, a) ← Q(s, a) + α (target − Q(s, a))

| Agent | Target |
|---|---|
| `q-learning` | r + γ max Q(s′, ·) |
| `sarsa` | r + γ Q(s′, a′) |
| `td-lambda` | SARSA's, with its error passed back to earlier steps by (γλ)ᵃᵍᵉ |
| `monte-carlo` | the return to the episode's end, for every visit |

A time limit bootstraps, also in Monte Carlo. Exploration is ε-greedy and fades to nothing, so the
on-policy methods also end at the optimal values. Each input has a branch with values of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nc_agents.agent import Agent
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.rl.actions import Choices
from nc_agents.rl.discount import default_gamma
from nc_agents.rl.tiles import Tiles
from nc_agents.settings import within
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, jitable


class History(NamedTuple):
    """Each row's latest steps in its episode, in a ring."""

    active: Array  # (rows, memory, tiles)
    chosen: Array  # (rows, memory, branches)
    reward: Array  # (rows, memory)
    length: Array  # (rows,)


@jitable
def _value(table: Array, active: Array, branch: int, choice: int) -> float:
    total = 0.0
    for row in active:
        total += table[row, branch, choice]
    return total


@jitable
def _add(table: Array, active: Array, branch: int, choice: int, change: float) -> None:
    for row in active:
        table[row, branch, choice] += change / len(active)


@compiled
def _values(table: Array, active: Array) -> Array:
    values = np.empty((len(active), *table.shape[1:]))
    for i, branch, choice in np.ndindex(values.shape):
        values[i, branch, choice] = _value(table, active[i], branch, choice)
    return values


@compiled
def temporal_difference(
    table: Array, past: History, onward: Array, over: Array, gamma: float, lam: float, rate: float
) -> None:
    """Learn from each row's newest step. `onward` `(rows, branches)` is the value it led to."""
    memory = past.reward.shape[1]
    for i, branch in np.ndindex(onward.shape):
        now = (past.length[i] - 1) % memory
        value = _value(table, past.active[i, now], branch, past.chosen[i, now, branch])
        change = rate * (past.reward[i, now] + gamma * onward[i, branch] - value)
        change *= 1 - gamma * lam  # so that a state that is stayed in moves by `rate`, not more
        for age in range(min(past.length[i], memory)):
            at = (now - age) % memory
            _add(table, past.active[i, at], branch, past.chosen[i, at, branch], change)
            change *= gamma * lam
    for i in range(len(over)):
        past.length[i] *= not over[i]


@compiled
def whole_returns(
    table: Array, past: History, onward: Array, over: Array, gamma: float, lam: float, rate: float
) -> None:
    """Learn from each row whose episode is over, or too long to remember."""
    for i in range(len(over)):
        if over[i] or past.length[i] == past.reward.shape[1]:
            for branch in range(onward.shape[1]):
                target = onward[i, branch]
                for at in range(past.length[i] - 1, -1, -1):
                    active, choice = past.active[i, at], past.chosen[i, at, branch]
                    target = past.reward[i, at] + gamma * target
                    error = target - _value(table, active, branch, choice)
                    _add(table, active, branch, choice, rate * error)
            past.length[i] = 0


class Sarsa(Agent):
    """SARSA, on a table or on tiles."""

    @dataclass(frozen=True)
    class Settings:
        """
        Attributes:
            lr: The first step size α. It falls to a hundredth of this over the budget.
            epsilon: The first chance of a random action.
            levels: The choices for each continuous input.
        """

        lr: float = within(0.5, 0, 1, search=(0.05, 1.0))
        gamma: float | None = within(None, 0, 1, search=(0.5, 0.99))
        epsilon: float = within(0.5, 0, 1, search=(0.05, 0.8))
        levels: int = within(9, 3, 1001)
        envs: int = within(8, 1, 4096)

    stateful = False
    greedy_target: ClassVar[bool] = False
    memory: ClassVar[int] = 1
    update: ClassVar[Any] = staticmethod(temporal_difference)

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.choices = choices = Choices(interface, settings.levels)
        self.tiles = Tiles(interface)
        self.gamma = default_gamma(interface) if settings.gamma is None else settings.gamma
        self.table = np.zeros((self.tiles.rows, choices.branches, choices.count))
        self.seen = 0

    def values(self, obs: Any) -> Array:
        """The action values `(n, branches, choices)` of a batch of observations."""
        return _values(self.table, self.tiles.active(self.interface.as_batch(obs)[0]))

    def _learn(self, experience: Experience) -> None:
        settings, stream = self.settings, experience.stream(self.settings.envs)
        total, rows = self.seen + stream.left * stream.width, np.arange(stream.width)
        active = self.tiles.active(stream.obs)
        chosen = self._explore(_values(self.table, active), settings.epsilon)
        rings = [np.zeros((len(rows), self.memory, a.shape[1]), np.int64) for a in (active, chosen)]
        past = History(rings[0], rings[1], np.zeros((len(rows), self.memory)), rows * 0)
        while stream.left:
            left = 1 - self.seen / total
            epsilon, rate = (
                settings.epsilon * max(left - 0.1, 0) ** 2,
                settings.lr * (0.01 + left**2),
            )
            step = stream.step(self.choices.to_env(chosen, stream.obs))
            at = rows, past.length % self.memory
            past.active[at], past.chosen[at], past.reward[at] = active, chosen, step.reward
            past.length[:] += 1
            values = _values(self.table, active := self.tiles.active(step.reached))
            chosen, over = self._explore(values, epsilon), step.terminated | step.truncated
            followed = values.argmax(axis=2) if self.greedy_target else chosen
            onward = np.take_along_axis(values, followed[..., None], 2)[..., 0]
            onward = onward * ~step.terminated[:, None]
            self.update(self.table, past, onward, over, self.gamma, self._lambda(), min(rate, 1.0))
            if over.any():
                active = self.tiles.active(step.obs)
                chosen[over] = self._explore(_values(self.table, active[over]), epsilon)
            self.seen += stream.width

    def _lambda(self) -> float:
        return 0.0

    def _explore(self, values: Array, epsilon: float) -> Array:
        noise = self.rng.random(values.shape)
        at_random = self.rng.random((*values.shape[:2], 1)) < epsilon
        return np.where(at_random, noise, values + 1e-12 * noise).argmax(axis=2)

    def _reset(self, n: int) -> None:
        if not self.seen:
            raise RuntimeError(f"{self.name} must learn first.")

    def _act(self, obs: Array) -> Array:
        return self.choices.to_env(self.values(obs).argmax(axis=2), obs)

    def _arrays(self) -> dict[str, Array]:
        return {"table": self.table, "seen": np.array(self.seen)}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        self.table[...], self.seen = arrays["table"], int(arrays["seen"])


class QLearning(Sarsa):
    """Q-learning, on a table or on tiles."""

    greedy_target = True


class TDLambda(Sarsa):
    """SARSA(λ) with eligibility traces, on a table or on tiles."""

    @dataclass(frozen=True)
    class Settings(Sarsa.Settings):
        lr: float = within(1.0, 0, 1, search=(0.05, 1.0))
        lam: float = within(0.7, 0, 0.99, search=(0.3, 0.95))

    memory = 64

    def _lambda(self) -> float:
        return self.settings.lam


class MonteCarlo(Sarsa):
    """Every-visit Monte Carlo control, on a table or on tiles."""

    @dataclass(frozen=True)
    class Settings(Sarsa.Settings):
        lr: float = within(0.2, 0, 1, search=(0.05, 1.0))

    memory = 2_000
    update = staticmethod(whole_returns)
