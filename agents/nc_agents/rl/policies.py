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
        mean, log_std = self._parts(outputs)
        return mean.addcmul(
            log_std.exp(), torch.randn(mean.shape, generator=generator).to(x.device)
        )

    def log_density(self, outputs: Tensor, x: Tensor, chosen: Tensor) -> Tensor:
        """Up to a constant."""
        mean, log_std = self._parts(outputs)
        z = (chosen - mean) / log_std.exp()
        return -log_std.addcmul(z, z, value=0.5).sum(dim=1)

    def to_env(self, chosen: Array, obs: Array) -> Array:
        return self.actions.to_env(chosen)

    def _parts(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_std = outputs.chunk(2, dim=1)
        return mean, (log_std + self.log_std).clamp(-5.0, 0.5)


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

    def log_density(self, outputs: Tensor, x: Tensor, chosen: Tensor) -> Tensor:
        return self._logits(outputs, x).log_softmax(dim=1).gather(1, chosen).squeeze(1)

    def _logits(self, outputs: Tensor, x: Tensor) -> Tensor:
        allowed = self.choices.allowed(x)
        return outputs if allowed is None else outputs.masked_fill(~allowed, -1e9)
