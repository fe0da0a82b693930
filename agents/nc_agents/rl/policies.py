"""The action distributions of the on-policy learners, as functions of a network's outputs."""

import torch
from torch import Tensor

from nc_agents.interface import Interface
from nc_agents.rl.actions import Choices, Continuous
from nc_envs.arrays import Array


class Gaussian:
    """The outputs are means, then log standard deviations. The env clips what is drawn."""

    def __init__(self, interface: Interface, log_std: float) -> None:
        self.actions, self.log_std = Continuous(interface), log_std
        self.outputs = 2 * self.actions.size

    def mode(self, outputs: Tensor, x: Tensor) -> Tensor:
        return outputs[:, : self.actions.size]

    def draw(self, outputs: Tensor, x: Tensor, generator: torch.Generator) -> Tensor:
        mean, raw = outputs.chunk(2, dim=1)
        noise = torch.randn(mean.shape, generator=generator).to(x.device)
        return mean.addcmul(self._bounded(raw).exp_(), noise)

    def score(self, outputs: Tensor, x: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """log π(chosen), up to a constant, and its slope at the outputs."""
        mean, raw = outputs.chunk(2, dim=1)
        log_std = self._bounded(raw)
        std, free = log_std.exp(), log_std == raw + self.log_std
        z = (chosen - mean).div_(std)
        slope = torch.cat([z / std, z.square().sub_(1).mul_(free)], dim=1)
        return -log_std.addcmul_(z, z, value=0.5).sum(dim=1), slope

    def to_env(self, chosen: Array, obs: Array) -> Array:
        return self.actions.to_env(chosen)

    def _bounded(self, raw: Tensor) -> Tensor:
        return (raw + self.log_std).clamp_(-5.0, 0.5)


class Categorical:
    """The outputs are logits, of which only the allowed ones count."""

    def __init__(self, interface: Interface) -> None:
        self.choices = Choices(interface, levels=3)
        self.outputs, self.to_env = self.choices.count, self.choices.to_env

    def mode(self, outputs: Tensor, x: Tensor) -> Tensor:
        return self._logits(outputs, x).argmax(dim=1, keepdim=True)

    def draw(self, outputs: Tensor, x: Tensor, generator: torch.Generator) -> Tensor:
        waits = torch.empty(outputs.shape).exponential_(generator=generator).clamp_(min=1e-30)
        return self.mode(outputs - waits.log().to(x.device), x)  # Gumbel's trick

    def score(self, outputs: Tensor, x: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """log π(chosen), and its slope at the outputs."""
        logs = self._logits(outputs, x).log_softmax(dim=1)
        slope = torch.zeros_like(logs).scatter_(1, chosen, 1.0).sub_(logs.exp())
        return logs.gather(1, chosen).squeeze(1), slope

    def _logits(self, outputs: Tensor, x: Tensor) -> Tensor:
        allowed = self.choices.allowed(x)
        return outputs if allowed is None else outputs.masked_fill(~allowed, -1e9)
