"""Small networks and their optimiser, on plain tensors.

At these sizes an update's time goes to the overhead of each torch call. So all of a network's
weights lie in one flat tensor, which Adam and target updates move in a few calls, and twin critics
are one batched product.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import conv2d

FILTERS = (8, 16)  # LeNet's two convolutions. Their stride does the work of its pooling.
KERNEL, STRIDE = 5, 2


class Net:
    """Dense layers, after two convolutions if the input is an image `(channels, height, width)`.

    With `copies`, that many independent networks give `(copies, batch, outputs)`.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        hidden: Sequence[int],
        outputs: int,
        generator: torch.Generator,
        device: torch.device,
        activation: Callable[[Tensor], Tensor] = torch.relu_,
        last_gain: float = 1.0,
        copies: int | None = None,
    ) -> None:
        self.activation, self.copies, parts = activation, copies, []

        def draw(size: tuple[int, ...], fan_in: int, gain: float) -> Tensor:
            return torch.randn(size, generator=generator) * gain / math.sqrt(fan_in)

        for filters in FILTERS if len(shape) == 3 else ():
            size = (filters, shape[0], KERNEL, KERNEL)
            parts += [draw(size, shape[0] * KERNEL**2, math.sqrt(2)), torch.zeros(filters)]
            shape = (filters, *((side - KERNEL) // STRIDE + 1 for side in shape[1:]))
        self.convolutions, stacked = len(parts) // 2, (copies,) if copies else ()
        gains = [1.0] * len(hidden) + [last_gain]
        sizes = itertools.pairwise([math.prod(shape), *hidden, outputs])
        for (wide, narrow), gain in zip(sizes, gains, strict=True):
            parts += [draw((*stacked, wide, narrow), wide, gain), torch.zeros(*stacked, 1, narrow)]
        self.shapes = [part.shape for part in parts]
        self._adopt(torch.cat([part.flatten() for part in parts]).to(device))

    def __call__(self, x: Tensor) -> Tensor:
        return self._through(self.parameters, x)

    def fixed(self, x: Tensor) -> Tensor:
        """The same, with no gradient for the weights."""
        return self._through(self._constants, x)

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__({**vars(self), "flat": self.flat.clone()})
        return twin

    def __setstate__(self, state: dict[str, Tensor]) -> None:
        vars(self).update(state)
        self._adopt(self.flat)

    def _adopt(self, flat: Tensor) -> None:
        pieces = flat.split([math.prod(shape) for shape in self.shapes])
        self.flat = flat
        self._constants = [piece.view(s) for piece, s in zip(pieces, self.shapes, strict=True)]
        self.parameters = [part.data.requires_grad_() for part in self._constants]

    def _through(self, weights: list[Tensor], x: Tensor) -> Tensor:
        for i in range(self.convolutions):
            x = conv2d(x, weights[2 * i], weights[2 * i + 1], STRIDE).relu_()
        if self.convolutions:
            x = x.flatten(1)
        layer = torch.baddbmm if self.copies else torch.addmm
        x = x.expand(self.copies, -1, -1) if self.copies else x
        for i in range(2 * self.convolutions, len(weights) - 2, 2):
            x = self.activation(layer(weights[i + 1], x, weights[i]))
        return layer(weights[-1], x, weights[-2])


class Adam:
    """Kingma and Ba's Adam on a network's flat weights. `max_norm` clips the gradient."""

    def __init__(self, net: Net, max_norm: float | None = None) -> None:
        self.net, self.max_norm, self.steps = net, max_norm, 0
        self.mean, self.square = torch.zeros_like(net.flat), torch.zeros_like(net.flat)

    def descend(self, loss: Tensor, lr: float) -> None:
        gradient = torch.cat(
            [g.reshape(-1) for g in torch.autograd.grad(loss, self.net.parameters)]
        )
        if self.max_norm and (norm := float(gradient.norm())) > self.max_norm:
            gradient *= self.max_norm / norm
        self.steps += 1
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square_().add_(1e-30), 0.001)  # kept from slow subnormal numbers
        root = math.sqrt(1 - 0.999**self.steps)
        size = lr * root / (1 - 0.9**self.steps)
        self.net.flat.addcdiv_(self.mean, self.square.sqrt().add_(1e-8 * root), value=-size)
