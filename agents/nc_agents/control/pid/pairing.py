"""Which input should drive which output, with what sign, and roughly how hard."""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from nc_envs.arrays import Array


class Loop(NamedTuple):
    output: int
    input: int
    sign: float


def pairings(responses: Array) -> list[tuple[Loop, ...]]:
    """The sensible pairings, from step responses `(steps, outputs, inputs)`.

    A pairing maximises the product of its gains, which no scaling of a signal can change. It is
    found for the slow, middle and fast part of the responses: these differ when a plant is
    non-minimum phase.
    """
    found = []
    for steps in (len(responses) // 4, len(responses), 4):
        gain = responses[:steps].mean(axis=0)
        outputs, inputs = linear_sum_assignment(np.log(np.abs(gain) + 1e-9), maximize=True)
        signs = np.where(gain[outputs, inputs] < 0, -1.0, 1.0)
        found.append(
            tuple(map(Loop, outputs.tolist(), inputs.tolist(), signs.tolist(), strict=True))
        )
    return list(dict.fromkeys(found))


def first_guess(response: Array) -> tuple[float, int]:
    """A cautious proportional gain, and the steps that a unit input takes to make its mark."""
    size = np.abs(response[:20])
    steps = int(np.argmax(size >= min(1.0, 0.7 * size.max())))
    return 0.4 / max(size[steps], 1e-3), steps + 1
