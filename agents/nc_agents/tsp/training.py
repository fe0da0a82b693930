"""Policy gradient with a baseline shared by several starts (POMO: Kwon et al., 2020).

Departures: a dozen starts an instance in place of all, advantages scaled for each instance, and
Muon for the hidden weight matrices.
"""

import numpy as np
import torch
from torch import Tensor

from nc_agents.experience import Experience
from nc_agents.tsp.policy import TourPolicy, decode, log_likelihood, pairwise, tour_lengths

STARTS = 12
BATCH = 16  # instances
MOST_CELLS = 2**22  # tours × steps × candidates in an update, which bounds its memory
WARM_UP = 10  # updates


def train(policy: TourPolicy, experience: Experience, lr: float, rng: np.random.Generator) -> None:
    """Spend the budget on sampled tours. Each city of each tour counts as a step."""
    layout = experience.interface.layout
    n = layout.cities
    starts = min(STARTS, n, max(2, MOST_CELLS // n**2))
    width = min(BATCH, max(1, MOST_CELLS // (starts * n * n)), experience.left // (starts * n))
    if not width:
        return
    stream, optimisers = experience.stream(width), _optimisers(policy)
    updates = experience.left // (width * starts * n)
    for update in range(updates):
        points = torch.tensor(stream.obs[:, layout.coordinates]).view(width, n, 2)
        first = torch.from_numpy(rng.permutation(n)[:starts]).expand(width, -1)
        draws = torch.from_numpy(rng.random((n, width, starts, 1), np.float32))
        tables = policy(points)
        tours = decode(tables, first, draws)
        lengths = tour_lengths(pairwise(points), tours)
        policy.zero_grad()
        (advantages(lengths) * -log_likelihood(tables, tours)).mean().backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = lr * min((update + 1) / WARM_UP, 1 - update / updates)
            optimiser.step()
        for cities in tours[:, 0].T.numpy():  # playing one tour brings the next instance
            stream.step(cities)
        experience.spend(width * (starts - 1) * n)


def advantages(lengths: Tensor) -> Tensor:
    """How much shorter each tour (batch, starts) is than the mean of its instance's tours."""
    return (lengths.mean(1, keepdim=True) - lengths) / (lengths.std(1, keepdim=True) + 0.02)


def _optimisers(policy: TourPolicy) -> list[torch.optim.Optimizer]:
    hidden = [p for p in policy.parameters() if p.ndim == 2 and min(p.shape) >= 32]
    others = [p for p in policy.parameters() if not any(p is q for q in hidden)]
    muon = torch.optim.Muon(hidden, weight_decay=0.02, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    return [torch.optim.Adam(others, fused=True), muon]
