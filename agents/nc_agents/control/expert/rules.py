"""The rule engine. A rule is a line such as "growing and not small: kp=1.5 ki=2".

| Fact | True when |
|---|---|
| large, medium | the error's size is above that level |
| small | it is below that level |
| growing | the error and its change have one sign |
| turning | the change has just reversed |
| positive | the output is below the reference |
| saturated | the last command passed its limit |

| Conclusion | Meaning | Without a rule |
|---|---|---|
| kp, ki, kd | a factor on that gain | 1 |
| push | an open-loop command toward the reference | 0 |
| learn | a factor on a network's learning rate | 1 |
| leeway | a factor on how far a network may depart from the expert | 1 |

Every rule that matches applies, and a later one overrides what an earlier one concluded.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.names import require_known

FACTS = ("large", "medium", "small", "growing", "turning", "positive", "saturated")
CONCLUSIONS = ("kp", "ki", "kd", "push", "learn", "leeway")
KP, KI, KD, PUSH, LEARN, LEEWAY = range(len(CONCLUSIONS))
NEUTRAL = (1.0, 1.0, 1.0, 0.0, 1.0, 1.0)
MAX_RULES = 200


def parse(rules: Sequence[str]) -> tuple[Array, Array]:
    """Conditions (rules, facts) as +1, −1 or 0, and conclusions, with NaN for those not named."""
    if not 1 <= len(rules) <= MAX_RULES:
        raise ValueError(f"A rule base has 1 to {MAX_RULES} rules, not {len(rules)}.")
    conditions = np.zeros((len(rules), len(FACTS)))
    conclusions = np.full((len(rules), len(CONCLUSIONS)), np.nan)
    for rule, condition, conclusion in zip(rules, conditions, conclusions, strict=True):
        try:
            _read(" ".join(rule.lower().split()), condition, conclusion)
        except ValueError as error:
            raise ValueError(f"In the rule {rule!r}: {error}") from None
    return conditions, conclusions


def _read(rule: str, condition: Array, conclusion: Array) -> None:
    when, _, then = rule.partition(":")
    settings = then.replace(",", " ").replace(" =", "=").replace("= ", "=").split()
    if not settings or not all("=" in setting for setting in settings):
        raise ValueError("write it as 'fact and not fact: kp=2 ki=0'.")
    for test in when.strip().split(" and "):
        fact, sign = test.removeprefix("not "), -1 if test.startswith("not ") else 1
        require_known("fact", [fact], FACTS)
        if condition[FACTS.index(fact)] == -sign:
            raise ValueError(f"it needs {fact} to be both true and false.")
        condition[FACTS.index(fact)] = sign
    for name, _, number in (setting.partition("=") for setting in settings):
        require_known("conclusion", [name], CONCLUSIONS)
        conclusion[CONCLUSIONS.index(name)] = value = float(number)
        if not math.isfinite(value):
            raise ValueError(f"{name} must be finite.")


def memory(rules: Sequence[str]) -> dict[str, Any]:
    conditions, conclusions = parse(rules)
    return {
        "conditions": conditions,
        "conclusions": conclusions,
        "facts": np.zeros(len(FACTS)),
        "matches": np.zeros(len(rules)),
        "verdict": np.array(NEUTRAL),
        "last_slope": 0.0,
    }


@inlined
def assess(gains: Record, state: Record, error: float, slope: float) -> None:
    """Set each fact from −1 to 1: it is true above 0, and only just so near 0."""
    size, quiet = abs(error), gains.small**2 + 1e-12
    margins = (
        2 * (size - gains.large) / (gains.large + 1e-12),
        2 * (size - gains.medium) / (gains.medium + 1e-12),
        2 * (gains.small - size) / (gains.small + 1e-12),
        error * slope / quiet,
        -slope * state.last_slope / quiet,
        error / (gains.small + 1e-12),
        1.0 if state.pushed else -1.0,
    )
    for i in range(len(margins)):
        state.facts[i] = clip(margins[i], -1.0, 1.0)
    state.last_slope = slope


@inlined
def match(state: Record) -> None:
    for rule in range(len(state.matches)):
        holds = True
        for i in range(len(state.facts)):
            holds &= state.conditions[rule, i] != (-1 if state.facts[i] > 0 else 1)
        state.matches[rule] = holds


@inlined
def conclude(gains: Record, state: Record) -> None:
    """Set `state.verdict`. A rule counts by its degree of match, and acts by its strength."""
    for i in range(len(NEUTRAL)):
        state.verdict[i] = NEUTRAL[i]
    for rule in range(len(state.matches)):
        for i in range(len(NEUTRAL) if state.matches[rule] else 0):
            said = state.conclusions[rule, i]
            if not math.isnan(said):
                value = NEUTRAL[i] + gains.strengths[rule] * (said - NEUTRAL[i])
                state.verdict[i] += state.matches[rule] * (value - state.verdict[i])
