"""The recurrent family on torch's layers: RNN and LSTM, stacked or bidirectional."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from nc_envs.arrays import Array
from nc_envs.names import require_known

CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM}


class Recurrent(nn.Module):
    """Sequences (batch, time, inputs) to (batch, time, outputs), through a linear readout."""

    def __init__(
        self,
        inputs: int,
        units: int,
        outputs: int,
        cell: str = "lstm",
        layers: int = 1,
        bidirectional: bool = False,
    ) -> None:
        super().__init__()
        require_known("cell", [cell], CELLS)
        self.body = CELLS[cell](
            inputs, units, layers, batch_first=True, bidirectional=bidirectional
        )
        self.readout = nn.Linear(units * (1 + bidirectional), outputs)

    def forward(self, x: Tensor, state: Tensor | tuple[Tensor, ...] | None = None) -> Tensor:
        return self.readout(self.body(x, state)[0])

    def flat(self) -> Array:
        """The weights in the order that `cells` reads them."""
        parts = [np.column_stack(_arrays(w, v, b + c)) for w, v, b, c in self.body.all_weights]
        readout = np.column_stack(_arrays(self.readout.weight, self.readout.bias))
        return np.concatenate([*parts, readout], axis=None).astype(float)


def train(net: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float = 0.01) -> None:
    """Backpropagation through time: Adam with a clipped gradient and a rate that falls to zero."""
    optimiser = torch.optim.Adam(net.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimiser.step()
        schedule.step()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the layers made inside, and leave torch's own generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def _arrays(*tensors: Tensor) -> list[Array]:
    return [tensor.detach().numpy() for tensor in tensors]
