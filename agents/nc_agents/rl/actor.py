"""A policy network with its optimiser, and the penalty that keeps it from chattering."""

import torch
from torch import Tensor

from nc_agents.rl.net import Adam, Net


class Actor:
    """The first `actions` outputs are the mean action, before any squashing.

    The loss gains `smoothness` · Σ|mean(s′) − mean(s)| over each transition (after Mysore et al.,
    2021). Exploration hides chatter from the reward, so the reward alone would not remove it.
    """

    def __init__(
        self, net: Net, actions: int, smoothness: float, max_norm: float | None = None
    ) -> None:
        self.net, self.actions, self.smoothness = net, actions, smoothness
        self.optimiser = Adam(net, max_norm)

    def forward(self, x: Tensor, after: Tensor) -> Tensor:
        """The outputs for `x`, which the next `descend` improves. `after` are the next states."""
        self._tape = self.net.forward(torch.cat([x, after]) if self.smoothness else x)
        return self._tape[-1][: len(x)]

    def descend(self, slope: Tensor, lr: float) -> None:
        """`slope` is that of each sample's loss at those outputs."""
        if self.smoothness:
            now, onward = self._tape[-1][:, : self.actions].chunk(2)
            pull = (now - onward).sign_().mul_(self.smoothness)
            slope = torch.cat([slope, torch.zeros_like(slope)])
            slope[:, : self.actions] += torch.cat([pull, -pull])
            slope *= 2  # the mean is over twice the rows
        self.optimiser.descend(self._tape, slope, lr)
