"""An expert controller in which a network does the rule base's pattern matching.

A layer of perceptrons, one a rule, is taught by the delta rule which patterns of facts each rule
matches. In the loop the facts are graded and the units are softened to sigmoids, so a pattern that
nearly matches recalls the rule in part, and the gains do not jump at the rules' edges.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.expert.expert_pid import ExpertPID, ruled
from nc_agents.control.expert.rules import FACTS, assess, conclude
from nc_agents.control.pid.law import errors, finish
from nc_agents.control.regulator import tuned
from nc_agents.networks import perceptron
from nc_agents.networks.neuron import sigmoid
from nc_envs.arrays import Record
from nc_envs.compiled import inlined


@inlined
def matching_law(seen: Record, gains: Record, state: Record) -> float:
    x = errors(seen, gains, state)
    assess(gains, state, x[0], x[2])
    for rule in range(len(state.matches)):
        v = state.matcher[rule, -1]
        for i in range(len(state.facts)):
            v += state.matcher[rule, i] * state.facts[i]
        state.matches[rule] = sigmoid(v / (gains.softness + 1e-9))
    conclude(gains, state)
    return finish(seen, gains, state, sum(ruled(gains, state, x)))


class Matching(ExpertPID):
    """An expert PID whose rules a perceptron matches, by degrees."""

    @dataclass(frozen=True)
    class Settings(ExpertPID.Settings):
        """
        Attributes:
            softness: The width of the edge of a rule. At 0, the units are plain thresholds.
        """

        softness: float | None = tuned(0.05, 0.01, 0.5)

    step = matching_law

    def _memory(self) -> dict[str, Any]:
        memory = super()._memory()
        patterns = np.array(list(itertools.product((-1.0, 1.0), repeat=len(FACTS))))
        matched = (patterns[:, None] * memory["conditions"] >= 0).all(axis=-1)
        shown = np.random.default_rng(0).permutation(4 * len(patterns)) % len(patterns)
        blurred = patterns[shown] * np.random.default_rng(1).uniform(
            0.9, 1.1, patterns[shown].shape
        )
        weights = perceptron.network(len(FACTS), matched.shape[1])
        perceptron.train(weights, blurred, matched[shown])
        return memory | {
            "matcher": weights / np.linalg.norm(weights[:, :-1], axis=1, keepdims=True)
        }
