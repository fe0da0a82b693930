"""The tour policy: an encoder, and a pointer decoder that picks one city after another.

It follows the attention model (Kool, van Hoof and Welling, 2019), made cheap enough for one core:

- The decoder's queries are linear in the embeddings of the current, the first and the unvisited
  cities, so their products with all keys are worked out once, as (n, n) tables.
- In place of the glimpse, each candidate attends to the unvisited cities. The attention that is
  left there tells how stranded the candidate would be if it were passed over.
- Distances enter as biases, in units of the typical gap between neighbours.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

NEIGHBOURS = 6  # whose offsets are part of a city's input
LOOKS = 2  # heads of the candidates' attention
KEY = 32  # width of a decoder query
CLIP = 20.0  # the largest logit


class Tables(NamedTuple):
    """All that the decoder needs of a batch of instances. The last axis is the candidate."""

    current: Tensor  # (batch, n, n)
    first: Tensor  # (batch, n, 2 n): at the start, and what is added by the end
    unvisited: Tensor  # (batch, n, (1 + LOOKS) n): a vote, and the candidate's attention weights
    gates: Tensor  # (batch, 1, LOOKS, n)

    def logits(self, first: Tensor, current: Tensor, unvisited: Tensor, summed: Tensor) -> Tensor:
        """Scores (batch, m, n) in m states, given by cities (batch, m) and flags (batch, m, n).

        `summed` is the sum of the unvisited cities' rows of their table.
        """
        n, left = unvisited.shape[-1], unvisited.sum(-1, keepdim=True)
        early, late = rows(self.first, first).chunk(2, -1)
        votes, attention = summed.split([n, LOOKS * n], -1)
        stranded = (self.gates * (attention.unflatten(-1, (LOOKS, n)) + 0.02).log()).sum(2)
        score = (
            rows(self.current, current) + stranded + early + late * (1 - left / n) + votes / left
        )
        return CLIP * (score / CLIP).tanh() + (unvisited - 1.0) * 1e4


def rows(table: Tensor, cities: Tensor) -> Tensor:
    """For each instance, the rows of its table (batch, n, k) that `cities` (batch, m) name."""
    flat = cities + table.shape[1] * torch.arange(len(table))[:, None]
    return functional.embedding(flat, table.flatten(0, 1))


class TourPolicy(nn.Module):
    def __init__(self, encoder: nn.Module, width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(2 + 3 * NEIGHBOURS, width)
        self.encoder = encoder
        self.norm = nn.LayerNorm(width)
        self.queries = nn.Linear(width, (4 + LOOKS) * KEY)
        self.keys = nn.Linear(width, (4 + LOOKS) * KEY)
        self.gates = nn.Linear(width, 4 + 2 * LOOKS)
        self.reach = nn.Parameter(torch.tensor([4.0, 0.0, 0.0, 0.0] + [3.0] * LOOKS))

    def forward(self, points: Tensor) -> Tables:
        """Tables for cities (batch, n, 2), which are first fitted into a square around zero."""
        batch, n, _ = points.shape
        low, high = points.aminmax(dim=1, keepdim=True)
        points = (points - (low + high) / 2) / (high - low).amax(2, keepdim=True).clamp(min=1e-9)
        gaps = pairwise(points) * n**0.5
        cities = self.embed(_surroundings(points, gaps))
        cities = self.norm(self.encoder(cities, points, gaps))
        queries = self.queries(cities).view(batch, n, -1, KEY).transpose(1, 2)
        keys = self.keys(cities).view(batch, n, -1, KEY).permute(0, 2, 3, 1)
        reach, gates = self.gates(cities).mT.split([4 + LOOKS, LOOKS], 1)
        reach = (self.reach[:, None] + reach)[:, :, None]
        scores = queries @ keys / KEY**0.5 - reach * (gaps + 0.3).log()[:, None]
        current, early, late, votes, looks = scores.split([1, 1, 1, 1, LOOKS], 1)
        looks = (looks - 1e4 * torch.eye(n)).softmax(2)
        return Tables(
            current[:, 0].contiguous(),
            torch.cat([early[:, 0], late[:, 0]], -1),
            torch.cat([votes, looks], 1).transpose(1, 2).flatten(2),
            gates[:, None],
        )


def pairwise(points: Tensor) -> Tensor:
    return torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")


def _surroundings(points: Tensor, gaps: Tensor) -> Tensor:
    """Each city's place, and the offsets and distances to its nearest neighbours."""
    batch, n, _ = points.shape
    near = gaps.topk(min(NEIGHBOURS + 1, n), largest=False)
    offsets = (
        points[torch.arange(batch)[:, None, None], near.indices] - points[:, :, None]
    ) * n**0.5
    around = torch.cat([offsets, near.values[..., None] - 1.0], -1)[:, :, 1:].flatten(2)
    around = functional.pad(around, (0, 3 * NEIGHBOURS - around.shape[-1]))
    return torch.cat([points * 6.0, around], -1)


@torch.no_grad()
def decode(tables: Tables, starts: Tensor, draws: Tensor | None = None) -> Tensor:
    """Tours (batch, m, n) from the first cities (batch, m).

    They are greedy, or sampled with the uniform numbers `draws` (n, batch, m, 1).
    """
    n = tables.current.shape[-1]
    tour, unvisited = [starts], torch.ones(*starts.shape, n)
    summed = unvisited @ tables.unvisited
    for step in range(1, n):
        summed -= rows(tables.unvisited, tour[-1])
        unvisited.scatter_(2, tour[-1][..., None], 0.0)
        logits = tables.logits(starts, tour[-1], unvisited, summed)
        if draws is None:
            tour.append(logits.argmax(-1))
        else:
            below = logits.softmax(-1).cumsum(-1)
            tour.append(torch.searchsorted(below, (1.0 - draws[step]) * below[..., -1:])[..., 0])
    return torch.stack(tour, -1)


def log_likelihood(tables: Tables, tours: Tensor) -> Tensor:
    """Of each tour (batch, m, n) given its first city, with all steps in one pass."""
    n = tours.shape[-1]
    unvisited = (tours.argsort(-1)[:, :, None] > torch.arange(n - 1)[:, None]).float().flatten(1, 2)
    first, current = tours[..., :1].expand(-1, -1, n - 1).flatten(1), tours[..., :-1].flatten(1)
    logits = tables.logits(first, current, unvisited, unvisited @ tables.unvisited)
    chosen = logits.log_softmax(-1).gather(2, tours[..., 1:].flatten(1)[..., None])
    return chosen.view(*tours.shape[:2], n - 1).sum(-1)


def tour_lengths(distances: Tensor, tours: Tensor) -> Tensor:
    """Lengths (batch, m), from distances (batch, n, n)."""
    return distances[torch.arange(len(tours))[:, None, None], tours, tours.roll(-1, -1)].sum(-1)
