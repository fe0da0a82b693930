"""The interquartile mean of relative costs, and how sure it is.

A score is one trained agent's mean cost in one scenario, over the yardstick's on the same episodes.
Two things are luck, and each is resampled by itself:

- The seeds, within each plant: the stratified bootstrap of Agarwal et al. (arXiv 2108.13264). A
  seed's scenarios are drawn together, because they share one trained agent.
- The episodes, alike for every agent and the yardstick, because all met the same ones.

With few seeds a percentile interval is too narrow, so it is widened as Student's t widens a normal
one, with Welch's degrees of freedom.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from nc_envs.arrays import Array

DRAWS, CONFIDENCE = 2_000, 0.95
TINY = 1e-12  # stands for a cost of zero


class Sample(NamedTuple):
    """One agent on one plant."""

    costs: Array  # (seeds, scenarios, episodes)
    yardstick: Array  # (scenarios, episodes), or one for each seed

    @property
    def scores(self) -> Array:
        """`(seeds, scenarios)`"""
        return _ratio(self.costs.mean(axis=-1), self.yardstick.mean(axis=-1))

    @property
    def worst(self) -> float:
        """The highest ratio in any one episode."""
        return float(_ratio(self.costs, self.yardstick).max())


class Luck(NamedTuple):
    """How far the logarithm of an estimate moves in each draw, from one cause."""

    moves: Array
    freedom: int


@dataclass(frozen=True)
class Estimate:
    value: float
    seeds: tuple[Luck, ...]
    episodes: Luck

    def over(self, other: Estimate) -> Estimate:
        """The ratio of two estimates from the same episodes."""
        seeds = (*self.seeds, *(Luck(-luck.moves, luck.freedom) for luck in other.seeds))
        episodes = Luck(self.episodes.moves - other.episodes.moves, self.episodes.freedom)
        return Estimate(self.value / other.value, seeds, episodes)

    def interval(self) -> tuple[float, float]:
        causes = [luck for luck in (*self.seeds, self.episodes) if luck.moves.var() > TINY**2]
        if not causes:
            return self.value, self.value
        variances = np.array([luck.moves.var() for luck in causes])
        freedom = variances.sum() ** 2 / (variances**2 / [luck.freedom for luck in causes]).sum()
        tail = (1 - CONFIDENCE) / 2
        ends = np.quantile(sum(luck.moves for luck in causes), [tail, 1 - tail])
        ends = np.clip(ends * stdtrit(freedom, tail) / ndtri(tail), [-30, 0], [0, 30])
        return self.value * math.exp(ends[0]), self.value * math.exp(ends[1])

    def ties(self, other: Estimate) -> bool:
        low, high = self.over(other).interval()
        return low - TINY <= 1 <= high + TINY


def iqm(tables: Sequence[Array]) -> Any:
    """The mean of the middle half of the scores, from each plant's `(..., seeds, scenarios)`.

    A plant with fewer seeds counts no less: its scores weigh more.
    """
    scores = np.concatenate([table.reshape(*table.shape[:-2], -1) for table in tables], axis=-1)
    seeds, scenarios = np.transpose([table.shape[-2:] for table in tables])
    count = scores.shape[-1]
    low, high = count // 4, count - count // 4
    if seeds.min() == seeds.max():
        return np.sort(scores)[..., low:high].mean(axis=-1)
    weights = np.repeat(count / seeds / scenarios.sum(), seeds * scenarios)
    kept = np.diff(weights[scores.argsort()].cumsum(axis=-1).clip(low, high), prepend=low)
    return np.average(np.sort(scores), axis=-1, weights=kept)


def estimate(samples: Sequence[Sample], name: str = "") -> Estimate:
    """The interquartile mean over these plants. Agents with other names get independent draws."""
    scores = [sample.scores for sample in samples]
    value = float(iqm(scores))
    seeds = [len(table) for table in scores]
    by_seed = resample_seeds(scores, np.random.default_rng(zlib.crc32(name.encode())))
    episodes = [sample.costs.shape[-1] for sample in samples]
    by_episode = iqm([_resample_episodes(sample) for sample in samples])
    return Estimate(
        value,
        (_luck(by_seed / value, seeds, sum(seeds) - len(seeds)),),
        _luck(by_episode / value, episodes, max(episodes) - 1),
    )


def resample_seeds(scores: Sequence[Array], rng: np.random.Generator, draws: int = DRAWS) -> Array:
    """The stratified bootstrap's interquartile means, from each plant's `(seeds, scenarios)`."""
    return iqm([table[rng.integers(len(table), size=(draws, len(table)))] for table in scores])


def improvement(ours: Sequence[Array], theirs: Sequence[Array]) -> float:
    """The chance that a seed of ours costs less than one of theirs, on a plant and scenario drawn
    at random. Equal costs count half."""
    signs = [
        np.sign(b[None] - a[:, None]).mean(axis=(0, 1)) for a, b in zip(ours, theirs, strict=True)
    ]
    return float((1 + np.concatenate(signs).mean()) / 2)


def _resample_episodes(sample: Sample) -> Array:
    weights = _episode_weights(sample.costs.shape[-1])
    return np.moveaxis(_ratio(sample.costs @ weights, sample.yardstick @ weights), -1, 0)


@lru_cache(maxsize=2)
def _episode_weights(count: int) -> Array:
    times = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    return times.T / count


def _luck(ratios: Array, sizes: list[int], freedom: int) -> Luck:
    """A bootstrap of n values finds only (n − 1)/n of their variance."""
    fewest = min((size for size in sizes if size > 1), default=0)
    return Luck(np.log(ratios) * math.sqrt(fewest / (fewest - 1)), freedom)


def _ratio(cost: Array, yardstick: Array) -> Array:
    return np.maximum(cost, TINY) / np.maximum(yardstick, TINY)
