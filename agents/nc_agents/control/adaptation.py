"""The guarded learning step of every adaptive law.

    Δw = rate · e · ∂y/∂u · ∂u/∂w / (1 + normalise · |∂u/∂w|²) + momentum · Δw(previous)

Errors within `dead_zone` teach nothing. What was learned in the episode leaks away, and stays
within `reach` of the weights that `learn` left.
"""

import math
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from nc_agents.control.law import Law
from nc_agents.control.regulator import tuned
from nc_agents.experience import Experience
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined

PRINTED = {"normalise": 0.0, "dead_zone": 0.0, "leak": 0.0, "reach": math.inf}


@dataclass(frozen=True)
class Guards:
    """`normalise=0, dead_zone=0, leak=0, reach=inf` gives the textbook's learning rule.

    Attributes:
        adapt: Whether it goes on learning within each episode.
        rate: The learning rate. By default it is tuned with the gains.
        momentum: The share of the last change of a weight that is made again.
        normalise: The step is divided by 1 + normalise · |∂u/∂w|².
        dead_zone: Smaller errors teach nothing.
        leak: The share of what was learned that is forgotten in a step.
        reach: The furthest that a weight may move.
    """

    adapt: bool = True
    rate: float | None = tuned(0.03, 0.003, 10)
    momentum: float = within(0.0, 0, 0.99)
    normalise: float = within(1.0, 0, 1e6, search=(0.1, 10))
    dead_zone: float = within(0.01, 0, 10, search=(0.001, 0.05))
    leak: float = within(0.005, 0, 1, search=(0.0005, 0.05))
    reach: float = within(0.9, 0, math.inf)


@inlined
def pace(gains: Record, error: float, power: float) -> float:
    """The step for each unit of gradient, whose squared length is `power`."""
    return gains.rate * error * (abs(error) > gains.dead_zone) / (1 + gains.normalise * power)


@inlined
def held(gains: Record, moved: float, change: float) -> float:
    """How far a weight is from its start after `change`, if it had `moved` so far before."""
    return clip((1 - gains.leak) * moved + change, -gains.reach, gains.reach)


@inlined
def calm(seen: Record, gains: Record) -> float:
    """A factor for the steps of a network that learns a holding input: near 0 in a transient."""
    return 1 / (1 + gains.normalise * (seen.error[0, gains.output] / 0.05) ** 2)


@inlined
def length(gradient: Array) -> float:
    """|gradient|²."""
    total = 0.0
    for i in range(len(gradient)):
        total += gradient[i] ** 2
    return total


@inlined
def adapt(net: Record, start: Array, gains: Record, error: float, sensitivity: float) -> None:
    """One step, where `net.gradient` is ∂u/∂w, and `start` holds the episode's first weights."""
    if gains.rate:
        step = sensitivity * pace(gains, error, length(net.gradient))
        for i in range(len(net.weights)):
            net.change[i] = gains.momentum * net.change[i] + step * net.gradient[i]
            net.weights[i] = start[i] + held(gains, net.weights[i] - start[i], net.change[i])


def practise(experience: Experience, law: Law, gains: Array, rate: float) -> None:
    """Play episodes while the budget lasts, and keep in `gains` what each taught the networks."""
    horizon, pupil = experience.horizon or 200, gains[None].copy()
    for rate_now in np.linspace(rate, 0.1 * rate, experience.left // horizon):
        pupil["rate"], pupil["leak"] = rate_now, 0.0
        control = law.controller(pupil)
        episode = SimpleNamespace(controller=lambda _, control=control: control)
        experience.rollout(episode, pupil, experience.seeds(1), horizon)
        for name in law.networks:
            if np.isfinite(learned := control.state[name]["weights"]).all():
                pupil[name], gains[name] = learned, learned[0]
