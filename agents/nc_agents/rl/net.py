"""Small networks and their optimiser, on plain tensors.

At these sizes an update's time goes to the overhead of each torch call, and most of that to
autograd. So a learner gives the gradient of its loss with respect to a network's outputs, and
`backward` does the rest. All weights lie in one flat tensor, which Adam and target updates move in
a few calls, and twin critics are one batched product.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import conv2d
from torch.nn.grad import conv2d_input, conv2d_weight

FILTERS = (8, 16)  # LeNet's two convolutions. Their stride does the work of its pooling.
KERNEL, STRIDE = 5, 2
Tape = list[Tensor]  # the input of each layer, then the output


class Net:
    """Dense layers, after two convolutions if the input is an image `(channels, height, width)`.

    Hidden units are ReLU, or tanh if `smooth`. With `copies`, that many independent networks give
    `(copies, batch, outputs)`.
    """

    flat: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        hidden: Sequence[int],
        outputs: int,
        generator: torch.Generator,
        device: torch.device,
        smooth: bool = False,
        last_gain: float = 1.0,
        copies: int | None = None,
    ) -> None:
        self.smooth, self.copies, parts = smooth, copies, []

        def draw(size: tuple[int, ...], fan_in: int, gain: float) -> Tensor:
            return torch.randn(size, generator=generator) * gain / math.sqrt(fan_in)

        for filters in FILTERS if len(shape) == 3 else ():
            size = (filters, shape[0], KERNEL, KERNEL)
            parts += [draw(size, shape[0] * KERNEL**2, math.sqrt(2)), torch.zeros(filters)]
            shape = (filters, *((side - KERNEL) // STRIDE + 1 for side in shape[1:]))
        self.convolutions, stacked = len(parts) // 2, (copies,) if copies else ()
        self.last_image = shape
        gains = [1.0] * len(hidden) + [last_gain]
        sizes = itertools.pairwise([math.prod(shape), *hidden, outputs])
        for (wide, narrow), gain in zip(sizes, gains, strict=True):
            parts += [draw((*stacked, wide, narrow), wide, gain), torch.zeros(*stacked, 1, narrow)]
        self.shapes = [part.shape for part in parts]
        self.__setstate__({"flat": torch.cat([part.flatten() for part in parts]).to(device)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.gradient = torch.zeros_like(self.flat)
        self.layers, self._gradients = self._views(self.flat), self._views(self.gradient)

    def __call__(self, x: Tensor) -> Tensor:
        return self.forward(x)[-1]

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__({**vars(self), "flat": self.flat.clone()})
        return twin

    def forward(self, x: Tensor) -> Tape:
        tape = [x.expand(self.copies, -1, -1) if self.copies else x]
        for weight, bias in self.layers[: self.convolutions]:
            tape.append(self._activate(conv2d(tape[-1], weight, bias, STRIDE)))
        if self.convolutions:
            tape[-1] = tape[-1].flatten(1)
        dense = torch.baddbmm if self.copies else torch.addmm
        for weight, bias in self.layers[self.convolutions : -1]:
            tape.append(self._activate(dense(bias, tape[-1], weight)))
        weight, bias = self.layers[-1]
        return [*tape, dense(bias, tape[-1], weight)]

    def backward(self, tape: Tape, slope: Tensor) -> None:
        """Set `gradient`, from the loss's `slope` with respect to the outputs."""
        product = torch.bmm if self.copies else torch.mm
        for i in reversed(range(self.convolutions, len(self.layers))):
            product(tape[i].mT, slope, out=self._gradients[i][0])
            torch.sum(slope, -2, keepdim=True, out=self._gradients[i][1])
            if i:
                slope = self._through(product(slope, self.layers[i][0].mT), tape[i])
        if self.convolutions:
            slope = slope.unflatten(1, self.last_image)
        for i in reversed(range(self.convolutions)):
            weight, x = self.layers[i][0], tape[i]
            self._gradients[i][0].copy_(conv2d_weight(x, weight.shape, slope, STRIDE))
            torch.sum(slope, (0, 2, 3), out=self._gradients[i][1])
            if i:
                slope = self._through(conv2d_input(x.shape, weight, slope, STRIDE), x)

    def input_slope(self, tape: Tape, last: int) -> Tensor:
        """The derivative of the copies' mean output with respect to the `last` inputs."""
        slope = self.layers[-1][0].mT.expand_as(tape[-2])
        for i in reversed(range(len(self.layers) - 1)):
            weight = self.layers[i][0] if i else self.layers[0][0][:, -last:]
            slope = torch.bmm(self._through(slope, tape[i + 1]), weight.mT)
        return slope[..., -last:].mean(0)

    def _activate(self, x: Tensor) -> Tensor:
        return x.tanh_() if self.smooth else x.relu_()

    def _through(self, slope: Tensor, activity: Tensor) -> Tensor:
        if self.smooth:
            return torch.ops.aten.tanh_backward.default(slope, activity)
        return torch.ops.aten.threshold_backward.default(slope, activity, 0)

    def _views(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        pieces = flat.split([math.prod(shape) for shape in self.shapes])
        parts = [piece.view(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]
        return list(zip(parts[::2], parts[1::2], strict=True))


class Adam:
    """Kingma and Ba's Adam on a network's flat weights. `max_norm` clips the gradient."""

    def __init__(self, net: Net, max_norm: float | None = None) -> None:
        self.net, self.max_norm, self.steps = net, max_norm, 0
        self.mean, self.square = torch.zeros_like(net.flat), torch.zeros_like(net.flat)

    def descend(self, tape: Tape, slope: Tensor, lr: float) -> None:
        """One step on the mean of the samples' losses, whose slopes at the outputs are given."""
        self.net.backward(tape, slope)
        gradient, size = self.net.gradient, float(slope.shape[-2])
        if self.max_norm:
            size = max(size, float(gradient.norm()) / self.max_norm)
        self.steps += 1
        gradient.div_(size).add_(1e-16)  # which keeps the moments from slow subnormal numbers
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square_(), 0.001)
        root = math.sqrt(1 - 0.999**self.steps)
        step = lr * root / (1 - 0.9**self.steps)
        self.net.flat.addcdiv_(self.mean, self.square.sqrt().add_(1e-8 * root), value=-step)
