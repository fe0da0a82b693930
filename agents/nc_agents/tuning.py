"""Gain search by CMA-ES, through counted closed-loop rollouts."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from cmaes import CMA

from nc_agents.experience import Experience
from nc_envs.arrays import Array

Move = Callable[[float, Array], Array]  # from a gain's value and steps z, which are 0 at that value


class Knob(NamedTuple):
    """One number among the gains, and how the search moves it."""

    field: str
    at: tuple[int, ...]  # the loop, then the place in the field if that is an array
    move: Move


def scaled(knee: float) -> Move:
    """By factors while the gain is above `knee`, and by steps, even through zero, below it."""
    return lambda value, z: knee * np.sinh(np.clip(np.arcsinh(value / knee) + z, -15, 15))


def shifted(step: float) -> Move:
    return lambda value, z: value + step * z


def between(low: float, high: float, pace: float = 1.0) -> Move:
    """Back and forth between two bounds, so that the search meets no plateau."""
    middle, half = (low + high) / 2, (high - low) / 2
    return lambda value, z: (
        middle + half * np.sin(np.arcsin(np.clip((value - middle) / half, -1, 1)) + pace * z)
    )


def factor_between(low: float, high: float) -> Move:
    move = between(math.log(low), math.log(high), pace=0.7)
    return lambda value, z: np.exp(move(math.log(value), z))


def tune(
    experience: Experience,
    law: Any,
    starts: list[Array],
    knobs: Callable[[Array], list[Knob]],
    other: Callable[[Array], Array] = np.copy,
) -> Array:
    """Spend what is left of the budget on the best gains that can be reached from `starts`.

    A small budget only tells the starts apart. A large one first races several wide searches,
    because leads and weights have more than one good setting. Half of those begin at the best
    start, and half at `other` of it.
    """
    horizon, budget = experience.horizon or 200, experience.left
    if budget < 60 * horizon:
        return best_of(experience, law, starts, budget)
    check = min(max(budget // 25, 20 * horizon), budget // 5)
    best = best_of(experience, law, starts, check)
    if pairs := min(budget // (2500 * horizon * math.isqrt(len(knobs(best)) + 1)), 4):
        each, wide = budget // 4 // pairs, [(best, 1.0), (other(best), 0.6)] * pairs
        ends = [search(experience, law, at, knobs(best), each, sigma) for at, sigma in wide]
        best = best_of(experience, law, [best, *ends], check)
    tuned = search(experience, law, best, knobs(best), experience.left - check, 0.3)
    return best_of(experience, law, [tuned, best], check)


def search(
    experience: Experience, law: Any, start: Array, knobs: Sequence[Knob], steps: int, sigma: float
) -> Array:
    """The gains that CMA-ES reaches from `start` in `steps`, or `start` if that is too few.

    A generation's candidates meet the same episodes, and each generation meets new ones.
    """
    length = episode_length(experience, steps // 600)
    episodes = max(min(steps, experience.left), 0) // length
    size = int(np.clip(math.sqrt(episodes) / 6, 4 + 2 * math.log(len(knobs) or 1), 48))
    generations = min(episodes // size, 60 + 3 * len(knobs))
    if generations < 8 or len(knobs) < 2:
        return start

    def gains(z: Array) -> Array:
        result = np.tile(start, (len(z), 1))
        for (field, at, move), column in zip(knobs, z.T, strict=True):
            result[field][:, *at] = move(start[field][at], column)
        return result

    seed = int(experience.seeds(1)[0]) % 2**32
    optimiser = CMA(np.zeros(len(knobs)), sigma, population_size=size, seed=seed)
    repeats = episodes // size // generations
    for _ in range(episodes // size // repeats):
        z = np.array([optimiser.ask() for _ in range(size)])
        costs = experience.rollout(law, gains(z), experience.seeds(repeats), length)
        optimiser.tell(list(zip(z, costs.mean(axis=1), strict=True)))
        if optimiser.should_stop():
            break
    return gains(optimiser.mean[None])[0]


def best_of(experience: Experience, law: Any, candidates: Sequence[Array], steps: int) -> Array:
    """The cheapest candidate on shared episodes, or the first if `steps` is too few to tell."""
    each = min(steps, experience.left) // len(candidates)
    length = episode_length(experience, each)
    if each < length or len(candidates) == 1:
        return candidates[0]
    seeds = experience.seeds(min(each // length, 512))
    costs = experience.rollout(law, np.array(candidates), seeds, length)
    return candidates[int(costs.mean(axis=1).argmin())]


def episode_length(experience: Experience, affordable: int) -> int:
    """Whole episodes where the budget allows, and otherwise at least half of one."""
    horizon = experience.horizon or 200
    return int(np.clip(affordable, (horizon + 1) // 2, horizon))


def climb(
    experience: Experience, law: Any, start: Array, knobs: Sequence[Knob], steps: int
) -> Array:
    """Try each knob once up and once down, for a law that is too slow for `search`."""
    for field, at, move in knobs:
        candidates = np.tile(start, (3, 1))
        candidates[field][1:, *at] = move(start[field][at], np.array([-0.6, 0.6]))
        start = best_of(experience, law, list(candidates), steps // len(knobs))
    return start
