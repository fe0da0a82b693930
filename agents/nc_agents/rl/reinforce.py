"""REINFORCE with a learned baseline (Williams, 1992).

    θ ← θ + lr · mean((G − V(s)) ∇log π(a | s)),   one step for each rollout

G is the discounted return. Departure: where a time limit or the rollout's end cuts an episode
short, the baseline stands in for the rest of G.
"""

from dataclasses import dataclass

from nc_agents.rl.on_policy import OnPolicy, Rollout
from nc_agents.settings import within

BASELINE_STEPS = 4


class Reinforce(OnPolicy):
    """REINFORCE with a baseline."""

    @dataclass(frozen=True)
    class Settings(OnPolicy.Settings):
        lr: float = within(3e-3, 0, 10, search=(1e-4, 1e-2))
        envs: int = within(4, 1, 65_536)

    def _lambda(self) -> float:
        return 1.0

    def _update(self, rollout: Rollout, lr: float) -> None:
        x, after, chosen, advantage, returns = rollout
        _, slope = self.policy.score(self.actor.forward(x, after), x, chosen)
        self.actor.descend(-advantage[:, None] * slope, lr)
        for _ in range(BASELINE_STEPS):
            self._fit_critic(x, returns, lr)
