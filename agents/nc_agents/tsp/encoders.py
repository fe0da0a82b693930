"""Two ways to turn cities into embeddings (batch, n, width), for the same decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class AttentionEncoder(nn.Module):
    """Layers of self-attention, in which each head prefers near cities at its own range."""

    def __init__(self, width: int, layers: int = 4, heads: int = 4) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_AttentionLayer(width, heads) for _ in range(layers))
        self.slopes = torch.linspace(0.0, 1.0, heads)[:, None, None] ** 2 * 3.0

    def forward(self, cities: Tensor, points: Tensor, gaps: Tensor) -> Tensor:
        bias = -self.slopes * gaps[:, None]
        for layer in self.layers:
            cities = layer(cities, bias)
        return cities


class _AttentionLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width, bias=False))
        self.merge = nn.Linear(width, width)
        self.think = nn.Sequential(nn.LayerNorm(width), _perceptron(width, 2 * width, width))

    def forward(self, cities: Tensor, bias: Tensor) -> Tensor:
        q, k, v = self.project(cities).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heard = functional.scaled_dot_product_attention(q, k, v, attn_mask=bias)
        cities = cities + self.merge(heard.transpose(1, 2).flatten(2))
        return cities + self.think(cities)


class TreeEncoder(nn.Module):
    """A recursive network over a k-d tree of the cities.

    One shared cell folds two children into their parent, up to the root. A second one hands each
    child its parent's view and its sibling's summary, down to the leaves. The tree is filled to a
    power of two by repeating cities, so that a whole level is one batch.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = nn.Sequential(_perceptron(2 * width, 2 * width, width), nn.LayerNorm(width))
        self.down = nn.Sequential(_perceptron(3 * width, 2 * width, width), nn.LayerNorm(width))

    def forward(self, cities: Tensor, points: Tensor, gaps: Tensor) -> Tensor:
        leaves = kd_order(points)[..., None].expand(-1, -1, cities.shape[-1])
        levels = [cities.gather(1, leaves)]
        while levels[-1].shape[1] > 1:
            levels.append(self.up(levels[-1].unflatten(1, (-1, 2)).flatten(2)))
        view = levels.pop()
        for level in reversed(levels):
            sibling = level.unflatten(1, (-1, 2)).flip(2).flatten(1, 2)
            view = self.down(torch.cat([level, sibling, view.repeat_interleave(2, 1)], -1))
        return cities.scatter_reduce(1, leaves, view.to(cities.dtype), "mean")


def kd_order(points: Tensor) -> Tensor:
    """The cities as the leaves of a k-d tree, which halves each node across its longer side."""
    batch, n, _ = points.shape
    depth = (n - 1).bit_length()
    order = (torch.arange(2**depth) % n).expand(batch, -1)
    for level in range(depth):
        order = order.reshape(batch, 2**level, -1)
        nodes = points[torch.arange(batch)[:, None, None], order]
        side = (nodes.amax(2, keepdim=True) - nodes.amin(2, keepdim=True)).argmax(3, keepdim=True)
        order = order.gather(2, nodes.take_along_dim(side, 3)[..., 0].argsort(stable=True))
    return order.flatten(1)
