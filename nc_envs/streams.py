"""Random streams for compiled code. A stream is one uint64 in an array: `streams[which]`.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). Each row of a batch keeps its own
streams, so its episode does not depend on the other rows.
"""

from statistics import NormalDist

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
FIRST, SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 4096) for i in range(4096)], np.float32)


@inlined
def scramble(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * FIRST
    z = (z ^ (z >> np.uint64(27))) * SECOND
    return z ^ (z >> np.uint64(31))


@inlined
def open_streams(streams: Array, seed: np.uint64, episode: np.uint64) -> None:
    """Start independent streams for the given episode of the given seed."""
    key = scramble(scramble(seed + GOLDEN) + episode * GOLDEN)
    for which in range(len(streams)):
        key = scramble(key + GOLDEN)
        streams[which] = key


@inlined
def bits(streams: Array, which: int) -> np.uint64:
    streams[which] += GOLDEN
    return scramble(streams[which])


@inlined
def uniform(streams: Array, which: int, low: float, high: float) -> float:
    return low + (high - low) * float(np.int64(bits(streams, which) >> np.uint64(11))) * 2.0**-53


@inlined
def integer(streams: Array, which: int, low: int, high: int) -> int:
    """From `low` to `high`, both included."""
    return low + int(uniform(streams, which, 0.0, high - low + 1.0))


@inlined
def normal(streams: Array, which: int) -> float:
    """One of 4,096 equally likely quantiles, which is far cheaper than Box-Muller."""
    return QUANTILES[bits(streams, which) >> np.uint64(52)]
