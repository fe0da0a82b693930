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
    if pairs := min(budget // (2_000 * horizon * math.isqrt(len(knobs(best)) + 1)), 3):
        wide = [(best, 1.0), (other(best), 0.6)] * pairs
        ends = race(experience, law, wide, knobs(best), budget // 2)
        best = best_of(experience, law, [best, *ends], check)
    tuned = search(experience, law, best, knobs(best), experience.left - check, 0.3)
    return best_of(experience, law, [tuned, best], check)


def search(
    experience: Experience, law: Any, start: Array, knobs: Sequence[Knob], steps: int, sigma: float
) -> Array:
    """The gains that CMA-ES reaches from `start` in `steps`, or `start` if that is too few."""
    return race(experience, law, [(start, sigma)], knobs, steps)[0]


def race(
    experience: Experience,
    law: Any,
    starts: Sequence[tuple[Array, float]],
    knobs: Sequence[Knob],
    steps: int,
) -> list[Array]:
    """Searches from several gains, each with its first step size, which share `steps`.

    They run side by side, in one wide batch. A generation's candidates meet the same episodes, and
    each generation meets new ones.
    """
    steps = max(min(steps, experience.left), 0) // len(starts)
    length = episode_length(experience, steps // 600)
    episodes = steps // length
    size = int(np.clip(math.sqrt(episodes) / 6, 4 + 2 * math.log(len(knobs) or 1), 48))
    generations = min(episodes // size, 60 + 3 * len(knobs))
    if generations < 8 or not knobs:
        return [start for start, _ in starts]

    def gains(start: Array, z: Array) -> Array:
        result = np.tile(start, (len(z), 1))
        for (field, at, move), column in zip(knobs, z.T, strict=False):
            _across(result, field, at)[:] = move(start[field][at], column)
        return result

    origin, seeds = np.zeros(max(len(knobs), 2)), experience.seeds(len(starts)) % 2**32
    runners = [
        (start, CMA(origin.copy(), sigma, population_size=size, seed=int(seed)))
        for (start, sigma), seed in zip(starts, seeds, strict=True)
    ]
    repeats = episodes // size // generations
    for _ in range(episodes // size // repeats):
        if not (going := [runner for runner in runners if not runner[1].should_stop()]):
            break
        asked = np.array([[cma.ask() for _ in range(size)] for _, cma in going])
        rows = np.concatenate([gains(at, z) for (at, _), z in zip(going, asked, strict=True)])
        costs = experience.rollout(law, rows, experience.seeds(repeats), length).mean(axis=1)
        for (_, cma), z, cost in zip(going, asked, costs.reshape(-1, size), strict=True):
            cma.tell(list(zip(z, cost, strict=True)))
    return [gains(start, cma.mean[None])[0] for start, cma in runners]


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
        _across(candidates, field, at)[1:] = move(start[field][at], np.array([-0.6, 0.6]))
        start = best_of(experience, law, list(candidates), steps // len(knobs))
    return start


def _across(candidates: Any, field: str, at: tuple[int, ...]) -> Array:
    """A view of one knob's number in every candidate."""
    return candidates[field][:, *at]
