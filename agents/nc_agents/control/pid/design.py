"""First contact with a plant: a test, a pairing, and the gains of a plain PID that can hold it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nc_agents.control.law import Law, record
from nc_agents.control.pid.law import GAINS, STATE, WIRING, pid_law
from nc_agents.control.pid.pairing import first_guess, pairings
from nc_agents.control.twin.fitting import fit, fit_linear
from nc_agents.control.twin.model import held_responses
from nc_agents.control.twin.twin import Twin
from nc_agents.excitation import Run, collect
from nc_agents.experience import Experience
from nc_agents.tuning import Knob, best_of, between, factor_between, scaled, search, tune
from nc_envs.arrays import Array
from nc_envs.tracking.layout import Layout

MIN_STEPS = 100
MAX_HORIZON = 4_000  # of the twin's episodes


class Design:
    """Call `survey`, then `learn_twin` and `refine` where they are worth their steps and time.

    `starts` holds candidate gains, the most promising first. `given` gains are never moved.
    """

    def __init__(self, layout: Layout, given: Mapping[str, float], rng: Any) -> None:
        self.layout, self.rng, self.law = layout, rng, Law(pid_law, record(STATE), layout)
        self.given = {name: value for name, value in given.items() if name in GAINS}
        self.starts: list[Array] = []
        self.runs: list[Run] = []

    def survey(self, experience: Experience, share: float = 0.6) -> None:
        """Test the plant open loop, and tune each sensible pairing on a linear twin."""
        if experience.left < MIN_STEPS:
            raise ValueError(f"This controller needs at least {MIN_STEPS} steps to learn.")
        self.horizon, self.budget = min(experience.horizon or 200, MAX_HORIZON), experience.left
        channels = len(self.layout.input_names)
        test = min(max(self.budget // 20, 2_000, 500 * channels), 5_000, self.budget * share)
        self.runs = collect(experience, int(test))
        if not self.runs:
            raise ValueError("Every episode failed at its first step, so nothing can be tuned.")
        self.twin = fit_linear(self.runs, self.layout)
        self._responses = responses = _step_responses(self.twin)
        for loops in pairings(responses[:, : len(self.layout.output_names)]):
            start = self._guessed(loops, responses)
            with self.free(200_000 * len(loops)) as free:
                found = search(free, self.on(free), start, self.knobs(start), free.left, 0.5)
            self.starts += [found, self._softened(found), start]

    def learn_twin(self, experience: Experience, steps: int) -> None:
        """Spend `steps` on shaking the plant under the best start, and fit the neural twin."""
        with experience.limited(steps):
            trial = max(steps // 8, 100 * len(self.starts)) if steps > 1_500 else 0
            best = best_of(experience, self.law, self.starts, trial)
            controller = partial(self.law.controller, best[None])
            self.runs += collect(experience, steps, controller=controller)
        self.twin, self.starts = fit(self.runs, self.layout, self.rng), [best]

    def refine(self) -> None:
        """Search widely on the twin."""
        signals = self.twin.starts.shape[1]  # each of which makes a step dearer
        with self.free(10_000_000 // math.isqrt(signals)) as free:
            self.starts.insert(0, tune(free, self.on(free), self.starts, self.knobs, self.led))

    def free(self, steps: int) -> Experience:
        """So many steps on the twin; more for long episodes, and fewer if it had little data."""
        steps = min(steps * max(self.horizon // 200, 1), 400 * self.budget, 20_000_000)
        return self.twin.experience(steps, self.horizon, self.rng)

    def on(self, free: Experience, law: Law | None = None) -> Law:
        """The law, for the twin's observations."""
        return replace(law or self.law, layout=free.interface.layout)

    def wired(self, loops: Any) -> Array:
        gains = np.full(len(loops), record(WIRING | GAINS | self.given))
        gains["output"], gains["input"], _ = np.transpose(loops)
        gains["turn"] = self.layout.turns[gains["output"]]
        gains["bias"] = np.take(self.layout.rest, gains["input"])
        return gains

    def knobs(self, gains: Array) -> list[Knob]:
        knobs = []
        for loop, gain in enumerate(gains):
            unit, leads = abs(gain["unit"]), ("lead", "integral_lead", "forward_lead")
            moves = {"kp": scaled(0.3 * unit), "ki": scaled(0.01 * unit), "kd": scaled(0.3 * unit)}
            moves |= {"b": between(-0.5, 2, 0.5), "c": between(0, 1.5), "filter": between(0, 0.95)}
            moves |= {"band": factor_between(0.02, 4), "unwind": between(0, 1, 0.5)}
            moves |= {"bias": between(-1, 1, 0.1)}
            if not gain["turn"]:  # a feed-forward of an angle would jump where it wraps
                moves |= {"kf": scaled(0.3 * min(unit, 1.0))}
            if self.layout.preview:
                moves |= dict.fromkeys(leads, between(0, self.layout.preview, 0.6))
            if gain["inner"] >= 0:
                moves |= {"inner_kp": scaled(0.05), "inner_kd": scaled(0.3)}
                moves |= {"limit": factor_between(0.3, 3)}
            knobs += [Knob(name, (loop,), m) for name, m in moves.items() if name not in self.given]
        return knobs

    def led(self, gains: Array) -> Array:
        """The gains, with the static gain left to the feed-forward and little to the integral."""
        result, outputs = gains.copy(), len(self.layout.output_names)
        for gain in result:
            settled = self._responses[-1, :, gain["input"]]
            command = settled[outputs + gain["inner"]] if gain["inner"] >= 0 else 1.0
            static = settled[gain["output"]]
            gain["kf"] = 0.0 if gain["turn"] else command * static / (static**2 + 0.01 * command**2)
            steps = min(
                first_guess(self._responses[:, gain["output"], gain["input"]])[1],
                self.layout.preview,
            )
            gain["lead"], gain["forward_lead"], gain["integral_lead"] = steps, steps, 0.1 * steps
            gain["band"] = 0.15
        return result

    def _guessed(self, loops: Any, responses: Array) -> Array:
        gains = self.wired(loops)
        for gain, (output, drive, sign) in zip(gains, loops, strict=True):
            size, steps = first_guess(responses[:, output, drive])
            if (inner := self.layout.inner[output]) >= 0:
                sensed = responses[:, len(self.layout.output_names) + inner, drive]
                inner_sign = 1.0 if sensed[:4].sum() > 0 else -1.0
                inner_kp = 2 * first_guess(sensed)[0] * inner_sign
                gain["inner"], gain["inner_rest"], gain["bias"] = inner, gain["bias"], 0.0
                gain["inner_kp"], gain["inner_kd"] = inner_kp, 0.5 * inner_kp
                sign, size = sign * inner_sign, 2 * size / abs(inner_kp)
            gain["unit"] = kp = sign * size
            guess = {"kp": kp, "ki": kp / (4 * steps), "kd": kp * (steps - 1) / 2}
            for name, value in (guess | self.given).items():
                gain[name] = value
            gain["lead"] = gain["forward_lead"] = min(steps, 0.7 * self.layout.preview)
            gain["integral_lead"], gain["band"], gain["b"] = 0.1 * gain["lead"], 0.5, 0.8
            gain["c"], gain["unwind"] = 0.1, 0.02
        return gains

    def _softened(self, gains: Array) -> Array:
        result = gains.copy()
        for name in {"kp", "ki", "kd"} - self.given.keys():
            result[name] *= 0.5
        return result


def _step_responses(twin: Twin) -> Array:
    """`(60, signals, inputs)`: what a unit step of each input changes, after the dead time."""
    states, inputs, nudge = twin.states.shape[1], len(twin.layout.rest), 1e-4
    steps = nudge * np.eye(inputs + 1, inputs)  # the last row is no step
    model = twin.model.copy()
    model["readout"][..., states + inputs :] = 0.0  # the constant terms
    return (held_responses(model, np.zeros((inputs + 1, states)), steps, 60)[:, :-1] / nudge).mT
