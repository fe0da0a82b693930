"""Tour policies that are trained by policy gradient."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

import nc_agents.storage as storage
from nc_agents.agent import FORMAT
from nc_agents.experience import Experience
from nc_agents.interface import Interface
from nc_agents.settings import within
from nc_agents.tsp.encoders import AttentionEncoder, TreeEncoder
from nc_agents.tsp.policy import TourPolicy, decode, tour_lengths
from nc_agents.tsp.solver import Solver
from nc_agents.tsp.training import train
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance, unit_square

WIDTH = 96
SHIPPED = Path(__file__).parent / "policies"
SMALL = 30  # up to here the policy trained on 20 cities is used, and beyond it that for 50
MOST_STARTS = 100
MOST_CELLS = 2**21  # views × cities², decoded at once


class LearnedSolver(Solver):
    """The decoder and trainer. A subclass names its encoder."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        decoding: Literal["greedy", "multi-start", "augmented"] = "augmented"
        lr: float = within(4e-3, 0.0, 1.0)

    max_cities = 1_500
    needs_coordinates = True
    encoder: type[nn.Module]

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        self.policy = new_policy(self.encoder, seed)

    def _policy_for(self, cities: int) -> TourPolicy:
        return self.policy

    @torch.no_grad()
    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        n, decoding = instance.cities, self.settings.decoding
        views = symmetries(torch.tensor(unit_square(instance.plane), dtype=torch.float32))
        starts = torch.tensor(np.r_[0, 1 + rng.permutation(n - 1)])
        starts = starts[: 1 if decoding == "greedy" else MOST_STARTS]
        batches = views[: 8 if decoding == "augmented" else 1].split(max(1, MOST_CELLS // n**2))
        policy = self._policy_for(n)
        tours = torch.cat(
            [decode(policy(batch), starts.expand(len(batch), -1)) for batch in batches]
        )
        lengths = tour_lengths(torch.from_numpy(instance.matrix())[None], tours.view(1, -1, n))
        return tours.view(-1, n)[lengths.argmin()].numpy()

    def _learn(self, experience: Experience) -> None:
        train(self.policy, experience, self.settings.lr, self.rng)

    def _arrays(self) -> dict[str, Array]:
        return {name: weights.numpy() for name, weights in self.policy.state_dict().items()}

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        _fill(self.policy, arrays)


class Attention(LearnedSolver):
    """An attention policy, trained by policy gradient. It comes trained on 20 and on 50 cities."""

    @dataclass(frozen=True)
    class Settings(LearnedSolver.Settings):
        pretrained: bool = True  # use the shipped policies, which `learn` leaves as they are

    encoder = AttentionEncoder
    data_files = tuple(sorted(SHIPPED.glob("*.nca")))

    @property
    def pretrained(self) -> bool:
        return self.settings.pretrained

    def _policy_for(self, cities: int) -> TourPolicy:
        return shipped(20 if cities <= SMALL else 50) if self.pretrained else self.policy

    def _learn(self, experience: Experience) -> None:
        if not self.pretrained:
            super()._learn(experience)

    def _arrays(self) -> dict[str, Array]:
        return {} if self.pretrained else super()._arrays()

    def _restore(self, arrays: Mapping[str, Array]) -> None:
        if not self.pretrained:
            super()._restore(arrays)


class Recursive(LearnedSolver):
    """The attention agent's decoder and trainer, on a recursive network over a k-d tree."""

    encoder = TreeEncoder


def symmetries(points: Tensor) -> Tensor:
    """The eight turned and mirrored views of the cities, the original first: (8, n, 2)."""
    signs = torch.tensor([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])[:, None]
    return torch.cat([points * signs, points.flip(-1) * signs])


def new_policy(encoder: type[nn.Module], seed: int) -> TourPolicy:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return TourPolicy(encoder(WIDTH), WIDTH)


@cache
def shipped(cities: int) -> TourPolicy:
    _, arrays = storage.read(SHIPPED / f"attention{cities}.nca", "agent", FORMAT)
    return _fill(new_policy(AttentionEncoder, 0), arrays)


def _fill(policy: TourPolicy, arrays: Mapping[str, Array]) -> TourPolicy:
    policy.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return policy
