"""Proximal policy optimisation (Schulman et al., 2017).

    maximise  min(ρ A, clip(ρ, 1 − ε, 1 + ε) A),   ρ = π(a | s) / π_old(a | s)

Departures: the standard deviation depends on the state, so the policy can be quiet near the set
point and bold far from it, and there is no entropy bonus.
"""

from dataclasses import dataclass

import torch

from nc_agents.rl.on_policy import OnPolicy, Rollout
from nc_agents.settings import within


class PPO(OnPolicy):
    """Proximal policy optimisation."""

    @dataclass(frozen=True)
    class Settings(OnPolicy.Settings):
        """
        Attributes:
            epochs: The passes over a rollout.
            batch: The steps in an update. By default a quarter of the rollout.
            lam: λ of the advantage estimate. By default from 0.8 at γ = 0.9 to 0.95 at γ = 0.98.
        """

        epochs: int = within(8, 1, 1000, search=(3, 16))
        batch: int | None = within(None, 1, 10**8)
        clip: float = within(0.2, 0, 10, search=(0.1, 0.4))
        lam: float | None = within(None, 0, 1)

    def _lambda(self) -> float:
        usual = min(max(1 - 2 * (1 - self.gamma), 0.8), 0.95)
        return usual if self.settings.lam is None else self.settings.lam

    def _update(self, rollout: Rollout, lr: float) -> None:
        settings, count = self.settings, len(rollout.x)
        old, _ = self.policy.score(self.actor.net(rollout.x), rollout.x, rollout.chosen)
        pieces = max(round(count / settings.batch), 1) if settings.batch else min(4, count)
        for _ in range(settings.epochs):
            order = torch.randperm(count, generator=self.generator).to(self.device)
            shuffled = (part[order].tensor_split(pieces) for part in (*rollout, old))
            for x, after, chosen, advantage, returns, before in zip(*shuffled, strict=True):
                log, slope = self.policy.score(self.actor.forward(x, after), x, chosen)
                ratio = log.sub_(before).clamp_(max=2.0).exp_()
                # The gradient of the clipped objective: ρ A ∇log π, where the clip is not active.
                weight = ratio * advantage * ((ratio - 1) * advantage.sign() < settings.clip)
                self.actor.descend(slope.mul_(-weight[:, None]), lr)
                self._fit_critic(x, returns, lr)
