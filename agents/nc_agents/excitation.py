"""Test signals for identification, and collecting a plant's response to them within a budget.

Each signal has shape `(length, channels)` and stays within ±1, so within a plant's limits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.signal import max_len_seq

from nc_agents.experience import Experience
from nc_envs.arrays import Array

Seed = int | np.random.Generator
SETTLING = 15  # steps: an output that runs off sooner than this was driven too hard


def steps(length: int, channels: int = 1, seed: Seed = 0, hold: tuple[int, int] = (1, 20)) -> Array:
    """Random amplitudes, each held for a random time. The choice for a nonlinear plant."""
    rng = np.random.default_rng(seed)
    holds = np.exp(rng.uniform(np.log(hold[0]), np.log(hold[1] + 1), (channels, length))).astype(
        int
    )
    which = [np.searchsorted(np.cumsum(row), np.arange(length), side="right") for row in holds]
    return np.take_along_axis(rng.uniform(-1, 1, (channels, length)), np.array(which), 1).T


def prbs(length: int, channels: int = 1, seed: Seed = 0, hold: int = 1) -> Array:
    """A maximum-length binary sequence with bits of `hold` samples, shifted for each channel."""
    bits = -(-length // hold)
    sequence = 2.0 * max_len_seq(max(2, (bits * channels).bit_length()))[0] - 1
    shifted = np.roll(sequence, np.random.default_rng(seed).integers(len(sequence)))
    return shifted[: bits * channels].reshape(channels, bits).T.repeat(hold, axis=0)[:length]


def multisine(length: int, channels: int = 1, seed: Seed = 0, band: float = 0.2) -> Array:
    """Equal sines of random phase up to `band` cycles a sample. The channels share no frequency."""
    rng = np.random.default_rng(seed)
    lines = np.arange(1, int(band * length) + 1)
    if not 0 < band < 0.5 or len(lines) < channels:
        raise ValueError("band must be below 0.5, and band · length at least the channels.")
    spectrum = np.zeros((length // 2 + 1, channels), complex)
    spectrum[lines, lines % channels] = np.exp(2j * np.pi * rng.random(len(lines)))
    signal = np.fft.irfft(spectrum, length, axis=0)
    return signal / np.abs(signal).max(axis=0)


class Run(NamedTuple):
    """Scaled signals of one unbroken stretch. `y[k]` is measured before `u[k]` acts."""

    u: Array  # (T, inputs)
    y: Array  # (T + 1, outputs and sensors), with angles unwrapped
    terms: Array  # (T, 3): each step's mean |error|, mean |Δu| and cost


def collect(
    experience: Experience,
    count: int,
    signal: Callable[..., Array] = steps,
    reach: float = 2.0,
    controller: Callable[[], Callable[[Array], Array]] | None = None,
) -> list[Run]:
    """Shake a tracking env for `count` steps, about its input at rest or a `controller()`'s.

    A run is abandoned once a measurement is `reach` half-ranges further out than it began, so an
    unstable or integrating plant gives many short runs. The amplitude grows while runs last, and
    shrinks when they end early or a controller is pushed out of its range.
    """
    layout, count = experience.interface.layout, min(count, experience.left)
    if count < 1:
        return []
    stream, rest, rng = experience.stream(1), np.array(layout.rest), experience.seeds(1)[0]
    turns = np.pad(layout.turns, (0, len(layout.sensor_names)))
    wraps, slices, ny = turns > 0, layout.slices, len(layout.output_names)
    measured = np.r_[slices["outputs"].start + np.arange(ny), slices["sensors"]]
    drives, amplitude = signal(count, len(rest), rng), 0.3
    if controller:  # quick moves, in bursts of all sizes
        drives = steps(count, len(rest), rng, (1, 6)) * steps(count, 1, rng + 1, (10, 40))
    runs: list[Run] = []
    while count:
        control = controller() if controller else lambda _: rest[None]
        inputs, outputs, scores = [rest], [stream.obs[0, measured].astype(float)], []
        over = False
        while count and not over:
            count -= 1
            action = np.clip(control(stream.obs) + amplitude * drives[count], -1, 1)
            step = stream.step(action.astype(np.float32))
            y = step.reached[0, measured].astype(float)
            y[wraps] -= turns[wraps] * np.round((y - outputs[-1])[wraps] / turns[wraps])
            beyond = np.where(wraps, 0.0, np.abs(y)) if controller else np.abs(y)
            lost = step.terminated[0] or (beyond > np.abs(outputs[0]) + reach).any()
            if lost and len(inputs) < SETTLING:
                amplitude = max(0.7 * amplitude, 0.02 if len(inputs) < 5 else min(amplitude, 0.1))
            elif controller and (lost or beyond[:ny].max() > 1.4):
                amplitude *= 0.7 if lost else 0.95
            elif len(inputs) % SETTLING == 0:
                amplitude = min(1.1 * amplitude, 1.0)
            if not lost:  # the step that left may have met a limit of the sensors
                inputs.append(action[0])
                outputs.append(y)
                scores.append(np.append(step.reached[0, slices["error"]], -step.reward[0]))
            over = lost or step.truncated[0]
        stream.restart(np.ones(1, bool))
        if scores:
            u, scored = np.array(inputs), np.array(scores)
            sizes = [np.abs(part).mean(axis=1) for part in (scored[:, :-1], np.diff(u, axis=0))]
            runs.append(Run(u[1:], np.array(outputs), np.column_stack([*sizes, scored[:, -1]])))
    return runs
